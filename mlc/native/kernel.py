"""Calling compiled code, and keeping it between processes."""

import ctypes
import hashlib
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from mlc.errors import MlcError, notify
from mlc.files import cache_folder, replacing

# Per argument: an array's dtype and dimensions, or a scalar's dtype and 0.
Signature = tuple[tuple[str, int], ...]

ENTRY = "mlc_entry"
_DIGEST_SIZE = 32
_llvm_lock = threading.Lock()


class Kernel:
    def __init__(self, function: Callable[..., Any], reorder: bool) -> None:
        self.function = function
        self.reorder = reorder
        self._entries: dict[Signature, Any] = {}

    def __call__(self, *arguments: Any) -> int:
        kinds: list[tuple[str, int]] = []
        flat: list[Any] = []
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                if not argument.flags.c_contiguous:
                    raise TypeError(f"{self.function.__name__} needs C-contiguous arrays")
                kinds.append((argument.dtype.str, argument.ndim))
                flat += [argument.ctypes.data, *argument.shape]
            else:
                whole = isinstance(argument, int | np.integer | np.bool_)
                kinds.append(("i8" if whole else "f8", 0))
                flat.append(int(argument) if whole else float(argument))
        signature = tuple(kinds)
        if signature not in self._entries:
            with _llvm_lock:
                if signature not in self._entries:
                    self._entries[signature] = self._load(signature)
        return self._entries[signature](*flat)

    def _load(self, signature: Signature) -> Any:
        import llvmlite.binding as llvm

        path = self._cache_path(signature)
        code = _read_checked(path)
        if code is None:
            if sys.stderr.isatty():
                notify(
                    "Compiling inner loops for this machine. That takes some seconds, the first time only."
                )
            from mlc.native.compiler import compile_kernel, machine_code

            compiled = compile_kernel(self, signature)
            code = machine_code(compiled)
            if code is None:
                return _callable(compiled.address, signature, owner=compiled)
            with suppress(OSError, MlcError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path) as draft:
                    draft.write_bytes(hashlib.sha256(code).digest() + code)
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        address = engine.get_function_address(ENTRY)
        engine.detach()  # never unloaded: after Ctrl-C, other threads may still be running this code
        return _callable(address, signature, owner=engine)

    def _cache_path(self, signature: Signature) -> Path:
        import llvmlite.binding as llvm

        folders = Path(self.function.__code__.co_filename).parent, Path(__file__).parent
        digest = hashlib.sha256(b"".join(map(_sources_digest, folders)))
        host = (llvm.llvm_version_info, llvm.get_process_triple(), llvm.get_host_cpu_features().flatten())
        digest.update(repr((self.function.__module__, signature, host)).encode())
        return cache_folder() / "compiled" / f"{self.function.__name__}-{digest.hexdigest()[:24]}.o"


def kernel(*, reorder: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """Mark a function for compiling. `reorder` lets sums be regrouped, which vectorises them."""
    return lambda function: Kernel(function, reorder)


def host_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, jit=True)


@cache
def _sources_digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).digest()


def _read_checked(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    digest, code = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
    return code if hashlib.sha256(code).digest() == digest else None


def _callable(address: int, signature: Signature, owner: object) -> Any:
    types: list[Any] = []
    for dtype, dimensions in signature:
        if dimensions:
            types += [ctypes.c_void_p] + [ctypes.c_int64] * dimensions
        else:
            types.append(ctypes.c_int64 if dtype == "i8" else ctypes.c_double)
    entry: Any = ctypes.CFUNCTYPE(ctypes.c_int64, *types)(address)
    entry.owner = owner
    return entry
