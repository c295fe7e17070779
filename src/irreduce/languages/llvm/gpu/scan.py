"""What GPUCompiler.jl rejects in valid IR. The rules follow `check_ir!` in its validation.jl."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from irreduce.core.failure import Place
from irreduce.languages.llvm.model import locations
from irreduce.languages.llvm.model.entity import Function, Kind
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import unquoted
from irreduce.languages.llvm.model.module import Module, plain_name


class Rule(Enum):
    UNDEFINED_NAME = auto()
    DYNAMIC_CALL = auto()
    C_CALL = auto()
    UNKNOWN_CALL = auto()
    POINTER_CALL = auto()
    LAZY_CALL = auto()
    DOUBLE = auto()
    I128 = auto()
    STATIC_ASSERTION = auto()


class Finding(NamedTuple):
    rule: Rule
    callee: str
    """Empty where only the live Julia process could tell."""
    function: str
    instruction: Instruction
    trace: tuple[Place, ...]


BY_CALLEE = (
    (r"i?jl_(?:get_binding_or_error|(?:get|reresolve)_binding_value_seqcst)", Rule.UNDEFINED_NAME),
    (r"tojlinvoke.*|i?jl_invoke|i?jl_apply_generic", Rule.DYNAMIC_CALL),
    (r"i?jl_load_and_lookup", Rule.C_CALL),
    (r"gpu_static_assert", Rule.STATIC_ASSERTION),
)
# The vendors' math libraries are linked in before the real scan.
ALLOWED = ("llvm.", "__nv_", "__ocml_", "__ockl_")
ALLOWED_ON_PTX = frozenset({"vprintf", "__assertfail", "malloc", "free"})
METAL_LOGGING = ("@metal_os_log", '@"metal_os_log')

_JULIAS = re.compile(r'DW_LANG_Julia|[@!]"?(?:julia[._]|i?jl_)')
_TRIPLE = re.compile(r'"([^"]*)"')
_LAZY = re.compile(r'@"?jlplt_(?:(.*)_\d+_got)?')


def is_julias(module: Module) -> bool:
    return bool(_JULIAS.search(module.text))


def triple(module: Module) -> str:
    line = module.entities.get("target triple")
    found = line and _TRIPLE.search(line.text)
    return found[1] if found else ""


@lru_cache(maxsize=1)  # The input is asked about several times.
def scan(module: Module) -> tuple[Finding, ...]:
    """Each offending instruction, in the module's order."""
    return tuple(_findings(module))


def _findings(module: Module) -> Iterator[Finding]:
    target = triple(module)
    for function in module.functions:
        callers = None
        for instruction in function.body.instructions() if function.body else ():
            for rule, callee in _broken_rules(module, target, function, instruction):
                callers = locations.callers(module, function.key) if callers is None else callers
                trace = locations.frames(module, instruction) + callers
                yield Finding(rule, callee, plain_name(function.key), instruction, trace)


def _broken_rules(
    module: Module, target: str, function: Function, instruction: Instruction
) -> Iterator[tuple[Rule, str]]:
    if instruction.opcode == "call":
        yield from _call(module, target, function, instruction)
    elif instruction.opcode == "load" and "jlplt_" in instruction.text and instruction.address:
        source = instruction.address.value
        if source.startswith(("@", "bitcast")) and (entry := _LAZY.search(source)):
            yield Rule.LAZY_CALL, entry[1] or ""
    if target.startswith("air") and not instruction.is_debug:
        values = [(instruction.type, instruction.name), *(o[:2] for o in instruction.operands)]
        doubles = (value for kind, value in values if kind == "double")
        if any(_is_computed_with(function, instruction, value) for value in doubles):
            yield Rule.DOUBLE, ""
        if any(kind == "i128" for kind, _ in values):
            yield Rule.I128, ""


def _is_computed_with(function: Function, holder: Instruction, value: str | None) -> bool:
    """Metal lets a double pass if nothing uses it, or only logging does."""
    is_local = not value or value[0] == "%"
    users = function.body.users.get(value or "", []) if is_local and function.body else [holder]
    return any(not (u.is_debug or (u.callee or "").startswith(METAL_LOGGING)) for u in users)


def _call(
    module: Module, target: str, caller: Function, call: Instruction
) -> Iterator[tuple[Rule, str]]:
    callee = call.callee or ""
    if callee.startswith("inttoptr"):
        yield Rule.POINTER_CALL, ""
    if callee not in module.entities or callee[0] != "@":
        return
    name = plain_name(callee)
    rule = next((rule for names, rule in BY_CALLEE if re.fullmatch(names, name)), None)
    if rule is Rule.C_CALL:
        yield rule, _looked_up(module, call)
    elif rule:
        is_trampoline = name.endswith("jl_invoke") and caller.key.startswith("@tojlinvoke")
        if not is_trampoline:  # The call of the trampoline is the one reported.
            yield rule, ""
    elif module.entities[callee].kind is Kind.DECLARATION and not _is_allowed(name, target):
        yield Rule.UNKNOWN_CALL, name


def _is_allowed(name: str, target: str) -> bool:
    if name.startswith("llvm.julia."):  # LLVM does not know these as intrinsics.
        return False
    if target.startswith("air"):
        return name.startswith(("air.", "llvm."))
    # IR for the host stands in for a kernel, and most kernels are for PTX.
    is_ptx = not target.startswith(("amdgcn", "spir", "bpf"))
    return name.startswith(ALLOWED) or (is_ptx and name in ALLOWED_ON_PTX)


def _looked_up(module: Module, call: Instruction) -> str:
    """The C function's name, which GPUCompiler finds only behind a `getelementptr`."""
    value = call.operands[1].value if len(call.operands) > 1 else ""
    symbol = re.match(r"getelementptr[^@]*(@[^,]+)", value)
    variable = symbol and symbol[1] in module.entities and module.entities[symbol[1]].variable
    if not variable or not variable.initializer or not variable.initializer.value.startswith('c"'):
        return ""
    return unquoted(variable.initializer.value[1:]).rstrip("\0")
