"""Runs a Function's code in a sandbox, and explains its errors."""

import asyncio
from pathlib import Path

from pydantic_monty import AsyncMontySession, CollectString, MontyError, MontyRuntimeError

from headrace.base import data
from headrace.base.data import Json
from headrace.base.spool import Spool
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.runs.context import StepContext
from headrace.engine.sandbox.pool import MAX_MEMORY_MB, Sandboxes
from headrace.engine.sandbox.source import RESULT, capture_result

MAX_SECONDS = 60
_MAX_PRINTED, _SHOWN = 1024 * 1024, 10_000
_PRELUDE = Path(__file__).with_name("prelude.monty").read_text()
_AS_JSON = f"f'{{_headrace_json({RESULT})}}'[:{data.MAX_BYTES + 1}]"
_CODE_FILENAME = "<python-input-1>"
"""The file name of the user's code in tracebacks. The prelude is input 0."""


async def run_code(run: StepContext, code: str, inputs: dict[str, Json]) -> Json:
    """Run the code. Waiting for a free sandbox does not count against the step's timeout."""
    loop, ends = asyncio.get_running_loop(), run.timer.when()
    seconds = MAX_SECONDS if ends is None else max(0.001, ends - loop.time())
    run.timer.reschedule(None)
    flow_id = run.shared.writer.version.flow_id
    printed = CollectString(_MAX_PRINTED)
    try:
        async with run.platform.service(Sandboxes).session(flow_id, seconds) as session:
            # The sandbox stops itself first, and says where it was.
            async with asyncio.timeout(seconds + 0.5):
                await session.feed_run(_PRELUDE)
                await session.feed_run(capture_result(code), inputs=inputs, print_callback=printed)
                result = await _result(session, printed)
    except (MontyError, TimeoutError) as error:
        raise _step_error(error, seconds) from None
    finally:
        text = printed.output
        more = f"\n... and {len(text) - _SHOWN:,} more characters" if len(text) > _SHOWN else ""
        run.printed = text[:_SHOWN] + more
    with Spool() as spool:
        spool.write(result.encode())
        del result
        return await run.compute(data.parse, await spool.load(), "The result")


async def _result(session: AsyncMontySession, printed: CollectString) -> str:
    try:
        return str(await session.feed_run(_AS_JSON, print_callback=printed))
    except MontyRuntimeError as error:
        if not isinstance(error.exception(), TypeError | ValueError):
            raise
        raise StepError("bad_result", f"The result is not JSON: {error.display('msg')}.") from None


def _step_error(error: MontyError | TimeoutError, seconds: float) -> StepError:
    cause = error.exception() if isinstance(error, MontyError) else error
    frames = error.traceback() if hasattr(error, "traceback") else []
    lines = [frame.line for frame in frames if frame.filename == _CODE_FILENAME]
    code, message = "function_error", f"{type(cause).__name__}: {cause}"[:1500]
    if isinstance(cause, TimeoutError) or getattr(error, "timed_out", False):
        code, message = "timeout", f"The code had not ended after {round(seconds, 1):g} s."
    elif isinstance(cause, MemoryError):
        code = "memory_limit"
        message = f"The code used more than {MAX_MEMORY_MB} MB of memory, or printed over 1 MB."
    elif isinstance(cause, TypeError) and "Decimal" in message:
        message += '. A fraction comes in as a Decimal: write Decimal("1.2"), or use float(value).'
    return StepError(code, f"Line {lines[-1]}: {message}" if lines else message, retry=True)
