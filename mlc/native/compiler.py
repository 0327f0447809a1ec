"""From a kernel's Python source to machine code that needs nothing of numba to run."""

from types import FunctionType
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np

from mlc.native.intrinsics import INTRINSICS
from mlc.native.kernel import ENTRY, Kernel, Signature, host_machine

_C_LIBRARY = {"exp", "log", "log2", "log1p", "pow", "sqrt", "tanh", "memcpy", "memmove", "memset"}
# Nothing calls the inner functions from Python, and leaving out their wrappers shortens compiling.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def compile_kernel(kernel: Kernel, signature: Signature) -> Any:
    """Compile a C entry point that takes each array as a pointer and its shape."""
    names, types, arguments = [], [], []
    for position, (dtype, dimensions) in enumerate(signature):
        name, element = f"a{position}", numba.from_dtype(np.dtype(dtype))
        shape = [f"{name}_{axis}" for axis in range(dimensions)]
        names += [name, *shape]
        types += [numba.types.CPointer(element) if dimensions else element] + [numba.int64] * dimensions
        arguments.append(f"carray({name}, ({', '.join(shape)},))" if dimensions else name)
    call = f"body({', '.join(arguments)})"
    returns_nothing = kernel.function.__annotations__.get("return") in (None, "None")
    lines = [call, "return 0"] if returns_nothing else [f"return {call}"]
    scope = {"carray": numba.carray, "body": _jitted(kernel, {}), "__name__": __name__}
    exec(f"def entry({', '.join(names)}):\n    " + "\n    ".join(lines), scope)
    return numba.cfunc(numba.int64(*types), error_model="numpy")(scope["entry"])


def machine_code(compiled: Any) -> bytes | None:
    """An object file for the entry point, or None if it still calls into numba or Python."""
    module = llvm.parse_assembly(compiled.inspect_llvm())
    for symbol in [*module.functions, *module.global_variables]:
        if symbol.name == compiled.native_name:
            symbol.name = ENTRY
        elif not symbol.is_declaration and not symbol.name.startswith("llvm."):
            symbol.linkage = "internal"
    machine = host_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    needed = {
        symbol.name for symbol in [*module.functions, *module.global_variables] if symbol.is_declaration
    }
    if any(not name.startswith("llvm.") for name in needed - _C_LIBRARY):
        return None
    return machine.emit_object(module)


def _jitted(kernel: Kernel, made: dict[Kernel, Any]) -> Any:
    """The kernel as a numba function, in a copy of its module where the other kernels are such too."""
    if kernel not in made:
        source = kernel.function
        scope = dict(source.__globals__)
        copy = FunctionType(source.__code__, scope, source.__name__, source.__defaults__)
        fastmath = {"reassoc", "contract", "nsz"} if kernel.reorder else False
        made[kernel] = numba.njit(fastmath=fastmath, **_OPTIONS)(copy)
        for name, part in source.__globals__.items():
            if isinstance(part, Kernel):
                scope[name] = _jitted(part, made)
            elif isinstance(part, FunctionType):
                scope[name] = INTRINSICS.get(part, part)
    return made[kernel]
