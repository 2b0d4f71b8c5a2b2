"""Clients for the embedder, the re-ranker and the language model."""

import os

# ONNX Runtime and the hub's client report usage to their makers, unless told not to before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
