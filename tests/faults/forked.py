"""What the rig's processes start from. A fork has the imports and the models behind it, so a restart costs little."""

import ctypes
import os
import sys
from importlib import import_module

import memory_platform.cli
import tests.support.forked  # noqa: F401
from memory_platform.projection import deriving
from memory_platform.services import process

_NETWORK_NAMESPACE = 0x40000000


def run_command(arguments, environment, output, log, namespace):
    """`namespace` is the network's, for a process on the far host."""
    if namespace and ctypes.CDLL(None).setns(os.open(namespace, os.O_RDONLY), _NETWORK_NAMESPACE):
        sys.exit("Cannot enter the far host.")
    os.environ.clear()
    os.environ.update(environment)
    for number, path in ((1, output), (2, log)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), number)
    sys.argv = ["memory-platform", *arguments]
    memory_platform.cli.main()


for module in ("server.running", "workers.worker", "workers.engine"):
    import_module(f"memory_platform.{module}")
import_module("dramatiq.brokers.redis")
# Or a dead worker's model call would be claimed for two minutes, and most faults would find no consolidation under way.
deriving._FIRST_RETRY_S = 4
# Or on a busy machine the workers would hardly run between two faults.
process._BACKGROUND_NICENESS = 0
