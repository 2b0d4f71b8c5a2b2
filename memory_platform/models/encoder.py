"""Runs a BERT-family model on ONNX Runtime, converting its checkpoint on first use."""

import hashlib
import json
import logging
import re
import shutil
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from memory_platform.config import cache_folder, usable_cores
from memory_platform.errors import ModelError
from memory_platform.models.hub import download
from memory_platform.models.text_tokenizer import Input, TextTokenizer, Tokenized, write_tokenizer
from memory_platform.services.process import give_way

_log = logging.getLogger(__name__)

# Part of a converted model's folder name. Raise it when the graph or the tokenizer changes.
_FORMAT = 5
_ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
# By their keys in 1_Pooling/config.json. A mean over the root of the length has the mean's direction.
_POOLINGS = {
    "cls_token": "first",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",
    "max_tokens": "max",
    "lasttoken": "last",
}
_MAX_THREADS = 8
# One turn's message is wanted for its appraisal, as a question and for the cache. It is run once.
_REMEMBERED = 32
# So many at once come from an import or a rebuild, which may fill every core for an hour.
_BULK_INPUTS = 24


@dataclass(frozen=True)
class _Layout:
    max_tokens: int
    token_types: int
    pooling: str = "mean"
    # What the model wants before a question and before what is searched, and whether those words are pooled.
    query_prefix: str = ""
    passage_prefix: str = ""
    pools_prefix: bool = True


class _Job(NamedTuple):
    tokens: Tokenized
    # So many at the start are left out of the pooling.
    skipped: int


class Encoder:
    """Gives one row for each input: the pooled states of an embedding model, or the logits of a classifier.

    Each input runs alone, one on each core. That is faster than padded batches, and int8 activations are scaled
    by batch, so it is also what gives a text the same result every time.
    """

    def __init__(self, repo: str, *, classifier: bool = False) -> None:
        self._repo = repo
        self._classifier = classifier
        self._loading = threading.Lock()
        self._model: _Model | None = None
        self._latest: deque[tuple[_Job, Future[NDArray[np.float32]]]] = deque(maxlen=_REMEMBERED)

    def encode(self, inputs: Sequence[Input], *, as_queries: bool = False) -> NDArray[np.float32]:
        with self._loading:
            model = self._model = self._model or _Model(_converted(self._repo, self._classifier))
        tokens = model.tokenize(inputs, as_queries=as_queries)
        run = partial(self._run_once, model)
        if len(tokens) <= 1:
            return np.array([run(each).result() for each in tokens], dtype=np.float32)
        is_bulk = len(tokens) >= _BULK_INPUTS and not self._classifier
        threads = min(len(tokens), usable_cores(), _MAX_THREADS)
        with ThreadPoolExecutor(threads, initializer=give_way if is_bulk else None) as pool:
            return np.stack([each.result() for each in pool.map(run, tokens)])

    def _run_once(self, model: "_Model", tokens: _Job) -> Future[NDArray[np.float32]]:
        """It doesn't wait for an input that another thread is running, so that it can take the next."""
        with self._loading:
            if output := next((output for known, output in self._latest if known == tokens), None):
                return output
            output = Future()
            self._latest.append((tokens, output))
        try:
            output.set_result(model.run(tokens))
        except BaseException as error:
            output.set_exception(error)
            with self._loading, suppress(ValueError):
                self._latest.remove((tokens, output))
        return output


class _Model:
    def __init__(self, folder: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._folder = folder
        with self._reading():
            self._layout = _Layout(**json.loads((folder / "layout.json").read_text()))
            self._tokenizer = TextTokenizer(folder, self._layout.max_tokens)
            self._session = onnxruntime.InferenceSession(
                folder / "model.onnx", options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
            )

    def tokenize(self, inputs: Sequence[Input], *, as_queries: bool) -> list[_Job]:
        prefix = self._layout.query_prefix if as_queries else self._layout.passage_prefix
        prefixed = [prefix + each if isinstance(each, str) else each for each in inputs]
        with self._reading():
            skipped = 0
            if prefix and not self._layout.pools_prefix:
                skipped = len(self._tokenizer.encode([prefix])[0].ids) - 1
            return [_Job(tokens, min(skipped, len(tokens.ids) - 1)) for tokens in self._tokenizer.encode(prefixed)]

    def run(self, job: _Job) -> NDArray[np.float32]:
        types = np.minimum(np.array([job.tokens.types], np.int32), self._layout.token_types - 1)
        [[output]] = self._session.run(None, {"ids": np.array([job.tokens.ids], np.int32), "types": types})
        pooling = self._layout.pooling
        if output.ndim == 1:
            return np.array(output)
        if pooling in ("first", "last"):
            return np.array(output[0 if pooling == "first" else -1])
        states = output[job.skipped :]
        return np.array(states.max(axis=0) if pooling == "max" else states.mean(axis=0))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # None of the libraries has a base class for its errors.
            raise ModelError(
                f"Cannot load the model in {self._folder}: {error}. Delete that folder to have it built again."
            ) from error


def _converted(repo: str, classifier: bool) -> Path:
    digest = hashlib.sha256(repo.encode(errors="replace")).hexdigest()[:8]
    name = f"{re.sub(r'[^A-Za-z0-9.-]', '_', Path(repo).name)}-{digest}-int8-v{_FORMAT}"
    try:
        folder = cache_folder() / "encoders" / name
        if not folder.is_dir():
            folder.parent.mkdir(exist_ok=True)
            with FileLock(folder.with_name(f"{name}.lock")):
                if not folder.is_dir():
                    _convert(repo, classifier, folder)
    except OSError as error:
        raise ModelError(f"Cannot store {repo} in the cache: {error}. Check its permissions and free space.") from error
    return folder


def _convert(repo: str, classifier: bool, folder: Path) -> None:
    from safetensors import SafetensorError

    from memory_platform.models.bert_graph import BertGraph, first_position
    from memory_platform.models.deberta_graph import DebertaGraph
    from memory_platform.models.modernbert_graph import MAX_TOKENS, ModernBertGraph

    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        architecture = json.loads(download(repo, "config.json").read_bytes())
        _check_supported(repo, architecture, classifier)
        kind = architecture["model_type"]
        if kind == "modernbert":
            layout = _Layout(MAX_TOKENS, token_types=1)
        elif kind == "deberta-v2":
            layout = _Layout(architecture["max_position_embeddings"], token_types=1)
        else:
            max_tokens = architecture["max_position_embeddings"] - first_position(architecture)
            layout = _Layout(max_tokens, architecture["type_vocab_size"])
        if not classifier:
            layout = _with_prefixes(repo, _with_pooling(repo, layout))
        tokenizer, checkpoint = download(repo, "tokenizer.json"), download(repo, "model.safetensors")
        _log.info("Converting %s for this machine (first use only)", repo)
        draft.mkdir()
        graph = {"modernbert": ModernBertGraph, "deberta-v2": DebertaGraph}.get(kind, BertGraph)
        graph.write(checkpoint, architecture, draft / "model.onnx")
        write_tokenizer(tokenizer, draft)
    except (KeyError, ValueError, SafetensorError) as error:
        raise ModelError(f"Cannot convert {repo}: {error!r}. Its files are damaged; fetch them again.") from error
    (draft / "layout.json").write_text(json.dumps(asdict(layout)))
    draft.rename(folder)


def _check_supported(repo: str, architecture: dict[str, Any], classifier: bool) -> None:
    kind = architecture.get("model_type")
    has_biases = any(architecture.get(f"{part}_bias") for part in ("attention", "mlp", "norm"))
    if (
        kind == "modernbert"
        and architecture["hidden_activation"] in ("gelu", "silu")
        and not (classifier or has_biases)
    ):
        return
    # DeBERTa-v3 goes by this type too, and differs in having no convolution.
    if (
        kind == "deberta-v2"
        and classifier
        and architecture.get("share_att_key")
        and not architecture.get("conv_kernel_size")
    ):
        return
    positions = architecture.get("position_embedding_type", "absolute")
    if kind not in _ARCHITECTURES or architecture.get("hidden_act") != "gelu" or positions != "absolute":
        raise ModelError(
            f'{repo} is a "{kind}" model, and only plain {", ".join(_ARCHITECTURES)} and modernbert models run '
            "in process. Serve it over /v1/embeddings and set MEMORY_PLATFORM_EMBEDDER_URL."
        )


def _with_pooling(repo: str, layout: _Layout) -> _Layout:
    wanted = json.loads(download(repo, "1_Pooling/config.json").read_bytes())
    modes = [key.removeprefix("pooling_mode_") for key in wanted if key.startswith("pooling_mode_") and wanted[key]]
    if len(modes) > 1 or not set(modes) <= _POOLINGS.keys():
        raise ModelError(
            f"{repo} pools its tokens by {' and '.join(modes)}, which doesn't run in process. "
            "Serve it over /v1/embeddings and set MEMORY_PLATFORM_EMBEDDER_URL."
        )
    pooling = _POOLINGS[modes[0]] if modes else "mean"
    return replace(layout, pooling=pooling, pools_prefix=wanted.get("include_prompt", True))


def _with_prefixes(repo: str, layout: _Layout) -> _Layout:
    try:
        wanted = json.loads(download(repo, "config_sentence_transformers.json").read_bytes())
    except ModelError:
        _log.info("%s has no config_sentence_transformers.json, so its texts get no prefix", repo)
        return layout
    prefixes = wanted.get("prompts") or {}
    usual = prefixes.get(wanted.get("default_prompt_name"), "")
    passage = next((prefixes[name] for name in ("document", "passage", "corpus") if prefixes.get(name)), usual)
    return replace(layout, query_prefix=prefixes.get("query") or usual, passage_prefix=passage)
