"""Turns a typed function into machine code that Python can call without the GIL."""

import ctypes
from typing import Any

from llvmlite import binding, ir

from .backend import Typed, target
from .emit import I1, I32, I64, Arena, Code
from .errors import CompiledCodeRaised
from .kinds import ADDRESS, POINTER, Tuple

OPTIMISATION = 2
# Loops run over a handful of actions: unroll them whole or not at all, and vectorise none.
for option in ("max-upperbound=16", "runtime=false", "allow-partial=false"):
    binding.set_option("qgrade", f"-unroll-{option}")


class Native:
    """`typed` as a C function of two addresses: the arena's words and its arguments' words."""

    def __init__(self, typed: Typed) -> None:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(
            cpu=binding.get_host_cpu_name(),
            features=binding.get_host_cpu_features().flatten(),
            opt=OPTIMISATION,
            jit=True,
        )
        module = binding.parse_assembly(str(_entry_module(typed)))
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        _optimise(module, machine)
        self._engine = binding.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
        self._function = prototype(self._engine.get_function_address("entry"))

    def __call__(self, arena: int, arguments: int) -> None:
        if status := self._function(arena, arguments):
            raise CompiledCodeRaised(f"status {status}")


def _entry_module(typed: Typed) -> ir.Module:
    module = ir.Module()
    entry = ir.Function(module, ir.FunctionType(I32, [POINTER, POINTER]), "entry")
    builder = ir.IRBuilder(entry.append_basic_block())
    shared, arguments = entry.args
    # On the stack, the arena's words become registers once everything is inlined.
    local = builder.alloca(ir.ArrayType(I64, len(Arena)))
    local.type = POINTER
    code = Code(target(), builder, local)
    for word in (Arena.TOP, Arena.LIMIT, Arena.CROWDED, Arena.ROOTS):
        code.set(word, code.load(ADDRESS, shared, "shared", word))
    code.set(Arena.BASE, code.get(Arena.TOP))
    code.set(Arena.KEPT, I1(0))
    typed.call(code, *code.parts(code.load(Tuple(typed.args), arguments, "field")))
    top = builder.select(code.get(Arena.KEPT), code.get(Arena.TOP), code.get(Arena.BASE))
    code.store(ADDRESS, top, shared, "shared", Arena.TOP)
    builder.ret(I32(0))
    return module


def _optimise(module: Any, machine: Any) -> None:
    options = binding.create_pipeline_tuning_options(speed_level=OPTIMISATION)
    options.loop_vectorization = options.slp_vectorization = False
    options.loop_interleaving = False
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
