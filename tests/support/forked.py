"""What a command's process starts from. It is imported once, in the process that the commands are forked from."""

import os
import pkgutil
import sys
from importlib import import_module

import memory_platform.cli
from memory_platform.models.embedder import local_embedder


def run_command(arguments, environment, folder):
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(folder / name, os.O_RDWR), number)
    sys.stdin, sys.argv = open(0, closefd=False), ["memory-platform", *arguments]  # noqa: SIM115
    memory_platform.cli.main()


for package in ("api", "operations", "faculties"):
    folder = import_module(f"memory_platform.{package}")
    for module in pkgutil.walk_packages(folder.__path__, f"{folder.__name__}."):
        import_module(module.name)
local_embedder().embed(["Hello."])
