"""What the command, unlike a program that imports mlc, may do to its own process to start sooner."""

import gc
import importlib
import os
import sys
from types import ModuleType
from typing import Any

from mlc.parallel import thread_settings

# numpy imports these on first use, but scipy.sparse asks it for every name that it has.
_SELDOM_USED = ("f2py", "testing", "ma", "polynomial", "ctypeslib", "char")


def become_command() -> None:
    """Call before numpy is imported: BLAS then starts no threads."""
    os.environ.update(thread_settings())


def load(name: str) -> ModuleType:
    """Import the command's own code. It lasts as long as the process, so no garbage is sought in it."""
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()
        if numpy := sys.modules.get("numpy"):
            for part in _SELDOM_USED:
                vars(numpy).setdefault(part, _Deferred(f"numpy.{part}"))


class _Deferred:
    """Holds a submodule's place in its package, until an import or a first use puts the real one there."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(self.__name__), name)
