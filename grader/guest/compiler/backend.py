"""Numba's front end, type inference and lowering, set up to give one LLVM module.

`numba.njit` would optimise and link each function on its own and load every implementation that
Numba has. Here only its scalar arithmetic is loaded, and the whole program is optimised once.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from llvmlite import ir as llvm
from numba.core import (
    base,
    bytecode,
    callconv,
    cgutils,
    errors,
    funcdesc,
    interpreter,
    ir,
    ir_utils,
    lowering,
    postproc,
    typeinfer,
)
from numba.core.compiler import Flags
from numba.core.ssa import reconstruct_ssa
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import PreLowerStripPhis
from numba.core.typing import context, signature
from numba.cpython import mathimpl, numbers  # noqa: F401  (they register the arithmetic)

from .emit import I32, Code, Plan, Value
from .errors import NotCompilable
from .kinds import ADDRESS, BOOL, FLOAT, INT, LITERALS, Operation, Struct, Type
from .unify import common

Resolver = Callable[[Operation, tuple[Type, ...]], Plan]
LARGEST_INLINED = 30_000  # instructions before optimising, several times a usual agent's


class Typing(context.BaseContext):  # type: ignore[misc]
    """Hands each call to `resolve`. After rewriting, a function has no other operations."""

    def __init__(self, resolve: Resolver | None = None) -> None:
        super().__init__()
        self.resolve: Any = resolve
        self.plans: dict[tuple[Operation, tuple[Type, ...]], Plan] = {}
        self.failures: list[NotCompilable] = []

    def refresh(self) -> None:
        pass

    def resolve_value_type(self, value: Any) -> Type:
        return value if isinstance(value, Struct) else LITERALS[type(value)]

    def resolve_function_type(self, operation: Operation, args: Any, keywords: Any) -> Any:
        if (key := (operation, tuple(args))) not in self.plans:
            self.plans[key] = self._for_now(self.resolve, *key)
        return signature(self.plans[key].result, *args)

    def unify_pairs(self, first: Type, second: Type) -> Type:
        return self._for_now(common, first, second)

    def unify_types(self, *kinds: Type) -> Type:
        return common(*kinds)

    def _for_now(self, function: Callable[..., Any], *args: Any) -> Any:
        """Raise a TypingError, so that Numba tries again once types have widened."""
        try:
            return function(*args)
        except NotCompilable as error:
            self.failures.append(error)
            raise errors.TypingError(f"failure {len(self.failures) - 1}.") from None


class LoweringContext(base.BaseContext):  # type: ignore[misc]
    def init(self) -> None:
        self.call_conv = callconv.MinimalCallConv(self)
        self.error_model = callconv.create_error_model("python", self)

    def load_additional_registries(self) -> None:
        self.install_registry(mathimpl.registry)

    def codegen(self) -> None:
        """Return None, since machine code is made once, for the whole module."""

    def add_linking_libs(self, libraries: Any) -> None:
        pass

    def get_abi_sizeof(self, kind: Any) -> int:
        return 0  # asked only for debugging information, which is off

    def cast(self, builder: Any, value: Value, old: Type, new: Type) -> Value:
        return value if old == new else Code(self, builder).cast(value, old, new)

    def get_constant_generic(self, builder: Any, kind: Type, value: Any) -> Value:
        return self.get_value_type(kind)(value if kind in (BOOL, INT, FLOAT) else None)


@cache
def target() -> LoweringContext:
    result = LoweringContext(Typing(), "cpu")
    result.refresh()
    return result


class Interpreter(interpreter.Interpreter):  # type: ignore[misc]
    def _remove_unused_temporaries(self) -> None:
        """Keep them. Numba would also remove the value of a `:=` that is passed to a call."""


class Body:
    """A rewritten function in Numba's IR: in SSA form to be typed, and without it to be lowered."""

    def __init__(self, function: Callable[..., Any]) -> None:
        identity = bytecode.FunctionIdentity.from_function(function)
        self.ssa = Interpreter(identity).interpret(bytecode.ByteCode(identity))
        postproc.PostProcessor(self.ssa).run()
        for block in self.ssa.blocks.values():
            for assign in block.find_insts(ir.Assign):
                if isinstance(assign.value, ir.Const):
                    assign.value.use_literal_type = False
                elif isinstance(assign.value, ir.Global) and assign.value.value is bool:
                    assign.value.value = Operation(bool, assign.loc.line)  # a branch's own test
        self.ssa = reconstruct_ssa(self.ssa)
        self._fill_unset_variables()
        self.ssa._definitions = ir_utils.build_definitions(self.ssa.blocks)
        self.flat = PreLowerStripPhis()._strip_phi_nodes(self.ssa.copy())

    def _fill_unset_variables(self) -> None:
        """Treat a variable that may be unset as None, so that using it ends the run."""
        first = self.ssa.blocks[min(self.ssa.blocks)]
        unset = ir.Var(first.scope, "$unset", first.loc)
        first.prepend(
            ir.Assign(ir.Const(None, first.loc, use_literal_type=False), unset, first.loc)
        )
        for block in self.ssa.blocks.values():
            for phi in block.find_exprs("phi"):
                phi.incoming_values[:] = [
                    unset if v is ir.UNDEFINED else v for v in phi.incoming_values
                ]


@dataclass(eq=False)
class Typed:
    """A function for one tuple of argument types."""

    body: Body
    args: tuple[Type, ...]
    inline: bool
    plans: dict[tuple[Operation, tuple[Type, ...]], Plan] = field(default_factory=dict)
    result: Type = None
    variables: Any = None
    failing_line: int | None = None
    lowered: Any = None

    def infer(self, resolve: Resolver) -> None:
        source, typing = self.body.ssa, Typing(resolve)
        warnings = errors.WarningsFixer(errors.NumbaWarning)  # type: ignore[attr-defined]
        inferer = typeinfer.TypeInferer(typing, source, warnings)
        for index, (name, kind) in enumerate(zip(source.arg_names, self.args, strict=True)):
            inferer.seed_argument(name, index, kind)
        try:
            inferer.build_constraint()
            inferer.propagate()
            self.variables, self.result, _ = inferer.unify()
        except errors.TypingError as error:
            self.failing_line = getattr(vars(error).get("loc"), "line", None)
            if known := re.search(r"failure (\d+)\.", str(error)):
                failure = typing.failures[int(known[1])]
                raise failure from failure.__cause__
            raise NotCompilable("A variable is read before it is set.") from error
        self.plans = typing.plans

    def attempt(self, code: Code, args: Sequence[Value]) -> tuple[Value, Value]:
        """Emit a call, and give its status and its result."""
        if self.lowered is None:
            self.lowered = Lower(code.builder.module, self).run()
        build = code.builder
        slot = cgutils.alloca_once(build, self.lowered.args[0].type.pointee)
        models = [target().data_model_manager[kind] for kind in self.args]
        passed = [model.as_argument(build, arg) for model, arg in zip(models, args, strict=True)]
        status = build.call(self.lowered, [slot, *passed, code.arena])
        return status, target().get_returned_value(build, self.result, build.load(slot))

    def call(self, code: Code, *args: Value) -> Value:
        status, result = self.attempt(code, args)
        code.return_if(code.builder.icmp_signed("!=", status, I32(0)), status)
        return result


class Lower(lowering.Lower):  # type: ignore[misc]
    """Lowers one function into the shared module, with the arena as a hidden last argument."""

    serial = itertools.count()

    def __init__(self, module: llvm.Module, typed: Typed) -> None:
        self.shared, self.typed = module, typed
        source = typed.body.flat
        name = f"{source.func_id.func_name}.{next(self.serial)}"
        description = funcdesc.FunctionDescriptor(
            *(True, __name__, name, name, "", typed.variables, typed.result, {}),
            args=(*source.arg_names, "arena"),
            kws=(),
            mangler=lambda *_, **__: name,
            argtypes=(*typed.args, ADDRESS),
        )
        with ConfigStack().enter(Flags()):
            super().__init__(target(), self, description, source)

    def create_ir_module(self, name: str) -> llvm.Module:
        return self.shared

    def run(self) -> llvm.Function:
        self.lower_normal_function(self.fndesc)
        self.function.linkage = "internal"
        # Helpers that call helpers would otherwise multiply without bound.
        instructions = [each for block in self.function.blocks for each in block.instructions]
        callees = [each.callee for each in instructions if isinstance(each, llvm.CallInstr)]
        size = len(instructions) + sum(getattr(callee, "inlined_size", 0) for callee in callees)
        inline = self.typed.inline and size <= LARGEST_INLINED
        self.function.inlined_size = size if inline else 0
        self.function.attributes.add("alwaysinline" if inline else "noinline")
        return self.function

    def lower_call(self, result: Type, call: Any) -> Value:
        kinds = tuple(self.typeof(arg.name) for arg in call.args)
        plan = self.typed.plans[self.typeof(call.func.name), kinds]
        code = Code(self.context, self.builder)
        value = plan.emit(code, *(self.loadvar(arg.name) for arg in call.args))
        return code.cast(code.null(plan.result) if value is None else value, plan.result, result)
