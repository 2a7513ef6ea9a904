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

_MOST, _SHORTEST = 50, 8
_COOKIE = re.compile(r"(?:^|, *)[^=;,\s]+=([^;,]+)")


def _named(value: Json, name: str = "") -> Iterator[str]:
    """The texts that stand under a credential's name."""
    if type(value) is dict:
        for key, item in value.items():
            yield from _named(item, key)
    elif type(value) is list:
        for item in value:
            yield from _named(item, name)
    elif type(value) is str and is_credential(name := name.lower()):
        yield from _COOKIE.findall(value) if name == "set-cookie" else [value]


def _suspects(recording: Recording, plain: dict[str, Json]) -> list[str]:
    variables = recording.variables
    answers = [step.call.output for step in recording.steps if step.call]
    found = [
        *(value for name, value in variables.items() if name not in plain and type(value) is str),
        *_named([recording.request, variables, recording.payload, recording.mocks, answers]),
    ]
    fit = (text for text in dict.fromkeys(found) if len(text) >= _SHORTEST and can_mask(text))
    return list(islice(fit, _MOST))


def _masked(recording: Recording, texts: list[str]) -> Recording | None:
    scrubber = Scrubber()
    scrubber.add(*texts)
    try:
        return recording_from(scrubber.value(data.decode(data.encode(recording))))
    except Invalid:
        return None


async def without_credentials(
    recording: Recording, own: Replayer, plain: dict[str, Json]
) -> Recording:
    """Masks each wherever it stands, unless the run then replays differently on its `own` version.
    `plain` has today's Variables: one that is not among them may have been made a secret."""
    suspects = await aside(own.tenant_id, "values", lambda: _suspects(recording, plain))
    batches = [suspects] if suspects else []
    while batches:
        texts = batches.pop()
        masked = await aside(own.tenant_id, "values", partial(_masked, recording, texts))
        if masked and not (await own.replay(masked)).findings:
            recording = masked
        elif half := len(texts) // 2:
            batches += [texts[:half], texts[half:]]
    return recording
