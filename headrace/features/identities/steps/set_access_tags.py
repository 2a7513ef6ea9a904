from typing_extensions import TypedDict

from headrace.engine.sdk import Config, StepContext, StepError, step
from headrace.features.identities.fields import Tags


class SetAccessTags(Config):
    tags: Tags
    """All the tags that the member is to have. Those they had are in `$.trigger.tags`."""


class Output(TypedDict):
    tags: list[str]


@step(
    group="Identities",
    keywords="role permission group",
    icon="tags",
    output=Output,
    example={"tags": ["staff"]},
    commits=True,
    repeatable=lambda raw: True,
)
async def set_access_tags(config: SetAccessTags, run: StepContext) -> Output:
    """Give the member who is signing in these tags, if the run succeeds. Only for an Identity's
    sign-in flow and its subflows. A test changes nobody's tags."""
    from headrace.features.identities.sign_ins import propose_tags

    context = run.shared.writer.context
    if context.sign_in is None and not context.test:
        message = "Tags can be set only in a flow that an Identity runs at a sign-in."
        raise StepError("not_a_sign_in", message)
    if context.sign_in and not await propose_tags(run.tx, context.sign_in, config.tags):
        message = "The sign-in no longer waits for this run. The member has to sign in again."
        raise StepError("sign_in_over", message)
    return Output(tags=config.tags)
