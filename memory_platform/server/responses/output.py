"""The answer, as a stream of events and as one response."""

import json
from itertools import count
from typing import Any

from fastapi.sse import format_sse_event

from memory_platform.models.extras import Json
from memory_platform.server.failures import FailedRequest
from memory_platform.server.gateway.protocol import ChatCall, Output
from memory_platform.server.responses.request import ResponsesCall
from memory_platform.server.streaming import Framing, Listener

_CUT_OFF = {"length": "max_output_tokens", "content_filter": "content_filter"}
_ECHOED = {"instructions", "max_output_tokens", "previous_response_id", "temperature", "top_p", "user"}


class NamedEvents(Framing):
    """Each event has a name and a number, and nothing marks the end but the last event."""

    def __init__(self) -> None:
        self._numbers = count()

    def piece(self, value: Any) -> bytes:
        numbered = value | {"sequence_number": next(self._numbers)}
        return format_sse_event(event=value["type"], data_str=json.dumps(numbered))

    def failure(self, failure: FailedRequest) -> bytes:
        error = failure.body["error"]
        error = error if isinstance(error, dict) else {"message": str(error)}
        fields = {"code": str(error.get("code") or failure.status), "message": error.get("message"), "param": None}
        # The reference has these fields at the top, and the SDKs look for them under `error`.
        return self.piece({"type": "error", **fields, "error": {"type": "server_error"} | error | fields})

    def end(self) -> bytes:
        return b""


class ResponseOutput(Output):
    """Text is streamed as it comes. Calls follow whole at the end, and the model's thinking is left out."""

    def __init__(self, asked: ResponsesCall, call: ChatCall, listener: Listener, token: str) -> None:
        super().__init__(call, listener)
        self._asked, self._token = asked, token
        self._place = {"item_id": f"msg_{token}", "output_index": 0, "content_index": 0}
        self._has_begun = self._has_begun_text = False
        self.is_stored = False

    def finish(self) -> None:
        [choice] = self._choices
        text, reason = choice["message"]["content"] or "", _CUT_OFF.get(choice["finish_reason"])
        calls, status = choice["message"].get("tool_calls") or [], "incomplete" if reason else "completed"
        self._begin()
        items = [self._end_text(text, status)] if text or not calls else []
        for number, call in enumerate(calls):
            items.append(self._send_call(call, f"fc_{self._token}_{number}", len(items), status))
        response = self._response(status) | {
            "output": items,
            "incomplete_details": {"reason": reason} if reason else None,
            "usage": _usage(self.usage),
            "store": self.is_stored,
            "memory": self._memory,
        }
        self._event(status, response=response)
        self._listener.finish(response)

    def _send(self, delta: Json, choice: Json | None = None, top: Json | None = None) -> None:
        self.cancellation.check()
        if text := delta.get("content"):
            self._begin_text()
            self._event("output_text.delta", **self._place, delta=text, logprobs=[])

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun, self.has_begun_choice = True, self._listener.streams
            self._event("created", response=self._response("in_progress"))
            self._event("in_progress", response=self._response("in_progress"))

    def _begin_text(self) -> None:
        self._begin()
        if not self._has_begun_text:
            self._has_begun_text = True
            self._event("output_item.added", output_index=0, item=self._message("in_progress", []))
            self._event("content_part.added", **self._place, part=_part(""))

    def _end_text(self, text: str, status: str) -> Json:
        self._begin_text()
        item = self._message(status, [_part(text)])
        self._event("output_text.done", **self._place, text=text, logprobs=[])
        self._event("content_part.done", **self._place, part=_part(text))
        self._event("output_item.done", output_index=0, item=item)
        return item

    def _send_call(self, call: Json, id: str, index: int, status: str) -> Json:
        function = call.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or "{}"
        # Some servers give the arguments as an object.
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        item = {"type": "function_call", "id": id, "call_id": call["id"], "name": name}
        item |= {"extra_content": call["extra_content"]} if "extra_content" in call else {}
        self._event("output_item.added", output_index=index, item=item | {"arguments": "", "status": "in_progress"})
        self._event("function_call_arguments.delta", item_id=id, output_index=index, delta=arguments)
        self._event("function_call_arguments.done", item_id=id, output_index=index, name=name, arguments=arguments)
        item |= {"arguments": arguments, "status": status}
        self._event("output_item.done", output_index=index, item=item)
        return item

    def _message(self, status: str, content: list[Json]) -> Json:
        return {
            "type": "message",
            "id": f"msg_{self._token}",
            "role": "assistant",
            "status": status,
            "content": content,
        }

    def _response(self, status: str) -> Json:
        asked = self._asked
        return asked.model_dump(include=_ECHOED) | {
            "id": f"resp_{self._token}",
            "object": "response",
            "created_at": self._heading["created"],
            "model": asked.model,
            "status": status,
            "error": None,
            "incomplete_details": None,
            "output": [],
            "tools": asked.tools or [],
            "tool_choice": asked.tool_choice or "auto",
            "parallel_tool_calls": asked.parallel_tool_calls is not False,
            "text": {"format": (asked.text and asked.text.format) or {"type": "text"}},
            "metadata": asked.metadata or {},
            "usage": None,
        }

    def _event(self, name: str, /, **fields: Any) -> None:
        self._listener.send({"type": f"response.{name}", **fields})


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _usage(usage: Json) -> Json:
    read, written = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
    return {
        "input_tokens": usage["prompt_tokens"],
        "input_tokens_details": {name: read.get(name) or 0 for name in ("cached_tokens", "cache_write_tokens")},
        "output_tokens": usage["completion_tokens"],
        "output_tokens_details": {"reasoning_tokens": written.get("reasoning_tokens") or 0},
        "total_tokens": usage["total_tokens"],
    }
