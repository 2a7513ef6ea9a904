"""Chat completions, as OpenAI and the servers like it speak them."""

from typing import Any

from openai import AsyncOpenAI, omit
from openai.resources.chat import AsyncCompletions
from openai.types.chat import ChatCompletionMessageFunctionToolCall, ChatCompletionToolParam

from headrace.base import data
from headrace.base.errors import Refusal
from headrace.base.names import new_id
from headrace.base.network.messages import origin_of
from headrace.features.ai import schemas
from headrace.features.ai.messages import Message, Question, Said, ToolCall
from headrace.features.ai.transport import GuardedTransport, plain, tokens_of

_OPENAI_ITSELF = (".openai.com", ".azure.com")
"""They refuse `max_tokens` for reasoning models. Other servers refuse or ignore its successor."""
_REASONING = ("reasoning_content", "reasoning_details")
_ENDINGS: dict[str, Any] = {
    "length": "cut_off",
    "model_length": "cut_off",
    "content_filter": "refused",
    "error": "unfinished",
    "abort": "unfinished",
    "insufficient_system_resource": "unfinished",
}


def _sent(message: Message) -> Any:
    if message.role == "tool":
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if not message.calls:
        return {"role": message.role, "content": message.text}
    thoughts = message.thoughts if type(message.thoughts) is dict else {}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": given}}
        | thoughts.get("calls", {}).get(call.id, {})
        for call in message.calls
        for given in [data.to_text(call.arguments) if type(call.arguments) is dict else "{}"]
    ]
    sent = {"role": "assistant", "content": message.text or None, "tool_calls": calls}
    return plain(sent | thoughts.get("message", {}))


def _format(question: Question) -> Any:
    """On many servers a format keeps the model from calling tools."""
    if not question.schema or question.tools:
        return omit
    strict = schemas.enforceable(question.schema, optional=False)
    wanted = {"name": "answer", "schema": plain(strict or question.schema), "strict": bool(strict)}
    return {"type": "json_schema", "json_schema": wanted}


def _call(given: ChatCompletionMessageFunctionToolCall) -> ToolCall:
    written = data.to_text(given.function.arguments or "{}")
    try:
        arguments = data.parse(written)
    except Refusal:
        arguments = written
    return ToolCall(str(given.id or new_id()), str(given.function.name), arguments)


async def converse(line: GuardedTransport, model: str, question: Question) -> Said:
    base = line.lent.settings.base
    itself = (origin_of(base) or ("", ""))[1].endswith(_OPENAI_ITSELF)
    system = [{"role": "system", "content": question.system}] if question.system else []
    tools: list[ChatCompletionToolParam] = [
        {
            "type": "function",
            "function": {
                "name": t.name,
                "description": t.description,
                "parameters": plain(t.schema),
            },
        }
        for t in question.tools
    ]
    messages: list[Any] = [*system, *map(_sent, question.messages)]
    completion = await AsyncCompletions(AsyncOpenAI(base_url=base, **line.options())).create(
        model=model,
        messages=messages,
        tools=tools or omit,
        response_format=_format(question),
        max_completion_tokens=(itself and question.max_tokens) or omit,
        max_tokens=(not itself and question.max_tokens) or omit,
        temperature=omit if question.temperature is None else question.temperature,
    )
    choice, usage = completion.choices[0], completion.usage
    said, raw = choice.message, line.body()["choices"][0]["message"]
    text = raw.get("content") or said.refusal or ""
    if type(text) is list:
        text = "".join(part["text"] for part in text if part["type"] == "text")
    given: list[Any] = said.tool_calls or []
    message = Message("assistant", data.to_text(text), [*map(_call, given)])
    reasoning = {key: raw[key] for key in _REASONING if raw.get(key)}
    signed = {
        call.id: {"extra_content": each["extra_content"]}
        for call, each in zip(message.calls, raw.get("tool_calls") or [], strict=True)
        if "extra_content" in each
    }
    if message.calls and (reasoning or signed):
        message.thoughts = {"message": reasoning, "calls": signed}
    ending: Any = "refused" if said.refusal else _ENDINGS.get(choice.finish_reason, "finished")
    if not usage:
        return Said(message, ending, None)
    cached = usage.prompt_tokens_details and usage.prompt_tokens_details.cached_tokens
    tokens = tokens_of(usage.prompt_tokens, usage.completion_tokens, cached)
    if tokens and type(usage.total_tokens) is int and usage.total_tokens < 2**31:
        # Some servers count reasoning in the total alone.
        tokens.output = max(tokens.output, usage.total_tokens - tokens.input)
    return Said(message, ending, tokens)
