"""Loading machine code into this process. It takes llvmlite, and nothing of numba."""

import ctypes
from collections.abc import Callable
from typing import Any

ENTRY = "mlc_entry"
FAILED = -(2**63)  # what the entry point returns if the loop raised


def host_machine() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=3, jit=True)


def load_entry(code: bytes) -> Callable[[bytes], int]:
    """The entry point of an object file. It takes the arguments' words."""
    import llvmlite.binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(ENTRY)
    engine.detach()  # never unloaded: after Ctrl-C, other threads may still be running this code
    entry: Any = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)(address)
    entry.owner = engine
    return entry
