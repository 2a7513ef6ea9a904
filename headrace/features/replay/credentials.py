"""Keeps what looks like a credential out of a test case, which is made to be committed."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.base.offload import aside
from headrace.base.scrubbing import Scrubber, can_mask, is_credential
from headrace.features.replay.case_files import recording_from
from headrace.features.replay.recording import Recording
from headrace.features.replay.replayer import Replayer

_MAX_CANDIDATES, _MIN_LENGTH = 50, 8
_COOKIE = re.compile(r"(?:^|, *)[^=;,\s]+=([^;,]+)")


def _credential_values(value: Json, name: str = "") -> Iterator[str]:
    """Yield the strings whose key looks like the name of a credential."""
    if type(value) is dict:
        for key, item in value.items():
            yield from _credential_values(item, key)
    elif type(value) is list:
        for item in value:
            yield from _credential_values(item, name)
    elif type(value) is str and is_credential(name := name.lower()):
        yield from _COOKIE.findall(value) if name == "set-cookie" else [value]


def _candidates(recording: Recording, variables: dict[str, Json]) -> list[str]:
    recorded = recording.variables
    answers = [step.call.output for step in recording.steps if step.call]
    found = [
        *(
            value
            for name, value in recorded.items()
            if name not in variables and type(value) is str
        ),
        *_credential_values(
            [recording.request, recorded, recording.payload, recording.mocks, answers]
        ),
    ]
    maskable = (
        text for text in dict.fromkeys(found) if len(text) >= _MIN_LENGTH and can_mask(text)
    )
    return list(islice(maskable, _MAX_CANDIDATES))


def _masked(recording: Recording, texts: list[str]) -> Recording | None:
    scrubber = Scrubber()
    scrubber.add(*texts)
    try:
        return recording_from(scrubber.value(data.decode(data.encode(recording))))
    except Invalid:
        return None


async def mask_credentials(
    recording: Recording, replayer: Replayer, variables: dict[str, Json]
) -> Recording:
    """Mask each likely credential everywhere, unless the run then replays differently on its own
    version. A recorded Variable that is not among today's `variables` may have become a secret."""
    candidates = await aside(
        replayer.tenant_id, "values", lambda: _candidates(recording, variables)
    )
    batches = [candidates] if candidates else []
    while batches:
        texts = batches.pop()
        masked = await aside(replayer.tenant_id, "values", partial(_masked, recording, texts))
        if masked and not (await replayer.replay(masked)).findings:
            recording = masked
        elif half := len(texts) // 2:
            batches += [texts[:half], texts[half:]]
    return recording
