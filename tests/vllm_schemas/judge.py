"""vLLM's side of the check. Runs in vLLM's environment, and replaces a file of cases with the verdict on them."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import vllm
from pydantic import BaseModel, TypeAdapter
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest, ChatCompletionStreamResponse
from vllm.entrypoints.openai.completion.protocol import CompletionRequest, CompletionStreamResponse
from vllm.entrypoints.pooling.embed.protocol import EmbeddingRequest, EmbeddingResponse
from vllm.entrypoints.serve.engine.protocol import ErrorResponse, ModelCard, ModelList
from vllm.entrypoints.serve.tokenize.protocol import TokenizeRequest, TokenizeResponse
from vllm.sampling_params import RequestOutputKind

_REQUEST_TYPES = {
    "/v1/chat/completions": ChatCompletionRequest,
    "/v1/completions": CompletionRequest,
    "/tokenize": TokenizeRequest,
    "/v1/embeddings": EmbeddingRequest,
}


def faults_in(case: dict) -> list[str]:
    try:
        request = TypeAdapter(_REQUEST_TYPES[case["path"]]).validate_python(case["body"])
        generates = isinstance(request, ChatCompletionRequest | CompletionRequest)
        meaning = dict(request) | (_sampling_meaning(request) if generates else {})
    except Exception as error:  # vLLM's validators raise its own errors as well as pydantic's.
        return [f"refused: {' '.join(str(error).split())[:100]}"]
    faults = [f"ignored field: {name}" for name in _ignored_fields(request)]
    differing = [name for name, intended in case["meaning"].items() if meaning.get(name) != intended]
    return faults + [f"{name} is understood as {meaning.get(name)!r}" for name in differing]


def _sampling_meaning(request: ChatCompletionRequest | CompletionRequest) -> dict:
    """What reaches the engine, by the conversions that the server applies."""
    max_tokens = request.build_tok_params(SimpleNamespace(max_model_len=8192)).max_output_tokens
    sampling = request.to_sampling_params(max_tokens, {})
    return {
        "stop": sampling.stop,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "max_tokens": sampling.max_tokens,
        "streams": sampling.output_kind == RequestOutputKind.DELTA,
        "reports_usage": bool(request.stream_options and request.stream_options.include_usage),
        "is_salted": bool(request.cache_salt),
        "json_schema": sampling.structured_outputs and sampling.structured_outputs.json,
    }


def _ignored_fields(model: BaseModel) -> list[str]:
    nested = [(name, value) for name, value in model if isinstance(value, BaseModel)]
    return [
        *(model.model_extra or {}),
        *(f"{name}.{each}" for name, value in nested for each in _ignored_fields(value)),
    ]


def sample_replies() -> dict:
    def chunk(**fields):
        return _written(ChatCompletionStreamResponse(model="base", **fields))

    vectors = [{"index": 0, "embedding": [1.0, 0.0]}, {"index": 1, "embedding": [0.0, 1.0]}]
    not_found = {"message": "The model `typo` does not exist.", "type": "NotFoundError", "code": 404}
    return {
        "routes": {
            "/v1/models": _written(ModelList(data=[ModelCard(id="base", max_model_len=8192)])),
            "/tokenize": _written(TokenizeResponse(count=3, max_model_len=8192, tokens=[1, 2, 3])),
            "/v1/embeddings": _written(EmbeddingResponse(model="encoder", data=vectors, usage={})),
        },
        "stream": [
            chunk(choices=[{"index": 0, "delta": {"role": "assistant", "reasoning": "The cat."}}]),
            chunk(choices=[{"index": 0, "delta": {"content": "Tuanzi."}, "finish_reason": "stop"}]),
            chunk(choices=[], usage={"prompt_tokens": 31, "completion_tokens": 6}),
        ],
        "text_stream": [
            _written(CompletionStreamResponse(model="base", choices=[{"index": 0, "text": text, "finish_reason": end}]))
            for text, end in (("Tuan", None), ("zi.", "stop"))
        ],
        "unknown_model": _written(ErrorResponse(error=not_found)),
    }


def _written(response: BaseModel) -> dict:
    if unknown := _ignored_fields(response):
        raise ValueError(f"{type(response).__name__} no longer has {unknown}")
    return response.model_dump(mode="json")


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    faults = {name: faults_in(case) for name, case in json.loads(exchange.read_text()).items()}
    exchange.write_text(json.dumps({"version": vllm.__version__, "faults": faults, "replies": sample_replies()}))
