"""Runs a BERT-family model on ONNX Runtime, converting its checkpoint on first use."""

import hashlib
import json
import logging
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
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
from memory_platform.models.recent_vectors import RecentVectors
from memory_platform.models.text_tokenizer import Input, TextTokenizer, Tokenized, write_tokenizer
from memory_platform.services.process import give_way, may_take_another_core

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
# A session with two threads takes 50 ms to open, and its own copy of the weights. A quick command never gains by it.
_LONE_TEXTS_BEFORE_WIDENING = 4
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

    Each input runs alone, one on each core. That is as fast as batches, and int8 activations are scaled by batch, so
    it is also what gives a text the same result every time. A lone text gets a second core, if one is idle.
    """

    def __init__(self, repo: str, *, classifier: bool = False) -> None:
        self._repo = repo
        self._classifier = classifier
        self._loading = threading.Lock()
        self._model: _Model | None = None
        self._recent = RecentVectors[_Job]()

    def encode(self, inputs: Sequence[Input], *, as_queries: bool = False) -> NDArray[np.float32]:
        with self._loading:
            model = self._model = self._model or _Model(_converted(self._repo, self._classifier))
        return self._recent.get(model.tokenize(inputs, as_queries=as_queries), partial(self._run, model))

    def _run(self, model: "_Model", jobs: list[_Job]) -> Iterator[NDArray[np.float32]]:
        if len(jobs) == 1:
            # A classifier is large, and a second copy of its weights would cost too much.
            yield model.run(jobs[0]) if self._classifier else model.run_quickly(jobs[0])
            return
        is_bulk = len(jobs) >= _BULK_INPUTS and not self._classifier
        threads = min(len(jobs), usable_cores(), _MAX_THREADS)
        with ThreadPoolExecutor(threads, initializer=give_way if is_bulk else None) as pool:
            yield from pool.map(model.run, jobs)


class _Model:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        with self._reading():
            self._layout = _Layout(**json.loads((folder / "layout.json").read_text()))
            self._tokenizer = TextTokenizer(folder, self._layout.max_tokens)
        self._session = self._open(threads=1)
        self._wide_session: Any = None
        self._wide_in_use = threading.Lock()
        self._lone_texts = 0

    def tokenize(self, inputs: Sequence[Input], *, as_queries: bool) -> list[_Job]:
        prefix = self._layout.query_prefix if as_queries else self._layout.passage_prefix
        prefixed = [prefix + each if isinstance(each, str) else each for each in inputs]
        with self._reading():
            skipped = 0
            if prefix and not self._layout.pools_prefix:
                skipped = len(self._tokenizer.encode([prefix])[0].ids) - 1
            return [_Job(tokens, min(skipped, len(tokens.ids) - 1)) for tokens in self._tokenizer.encode(prefixed)]

    def run_quickly(self, job: _Job) -> NDArray[np.float32]:
        """The same result as `run`. Two threads wait for each other at every step, so both need a core."""
        self._lone_texts += 1
        is_worth_it = self._lone_texts > _LONE_TEXTS_BEFORE_WIDENING and may_take_another_core()
        if not (is_worth_it and self._wide_in_use.acquire(blocking=False)):
            return self.run(job)
        try:
            if self._wide_session is None:
                os.register_at_fork(before=self._close_wide_session)
                self._wide_session = self._open(threads=2)
            return self._run_on(self._wide_session, job)
        finally:
            self._wide_in_use.release()

    def run(self, job: _Job) -> NDArray[np.float32]:
        return self._run_on(self._session, job)

    def _open(self, threads: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        if threads > 1:
            # The second thread spins between steps, but sleeps between texts.
            options.add_session_config_entry("session.force_spinning_stop", "1")
        with self._reading():
            return onnxruntime.InferenceSession(
                self._folder / "model.onnx",
                options,
                ["CPUExecutionProvider"],
                disabled_optimizers=["SkipLayerNormFusion"],
            )

    def _close_wide_session(self) -> None:
        """A forked process would wait for ever for a thread that it doesn't have."""
        with self._wide_in_use:
            self._wide_session = None

    def _run_on(self, session: Any, job: _Job) -> NDArray[np.float32]:
        types = np.minimum(np.array([job.tokens.types], np.int32), self._layout.token_types - 1)
        [[output]] = session.run(None, {"ids": np.array([job.tokens.ids], np.int32), "types": types})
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
