"""Passes over instructions."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.executed import memory
from irreduce.languages.llvm.executed.instrumenting import is_scalar
from irreduce.languages.llvm.executed.loops import earlier
from irreduce.languages.llvm.executed.program import ExecutedModule
from irreduce.languages.llvm.model.edits import (
    Delete,
    Purge,
    Together,
)
from irreduce.languages.llvm.model.instruction import PADS
from irreduce.languages.llvm.model.syntax import ARITHMETIC, zero

ONES = {"i1": "true", "float": "1.0", "double": "1.0"}


def calls(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a call whose result is unused."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            is_own = memory.written(i) or i.is_debug
            if i.opcode == "call" and i.name not in body.users and not is_own:
                yield Delete((key, i.id), key, i.id)


def objects(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a variable with all that uses it, so constructor and destructor together."""
    for key, body in module.bodies() if len(module.functions) > 1 else ():
        for i in reversed([*body.instructions()]) if key in module.entry_points else ():
            if i.opcode == "alloca":
                yield Purge((key, i.id, "purge"), key, i.id)


def effects(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a store, or an instruction whose result is unused."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            is_fixed = i.is_terminator or i.opcode in PADS or memory.is_lifetime_marker(i)
            if not (is_fixed or i.name in body.users):
                yield Delete((key, i.id), key, i.id)


def call_results(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace a call with an argument, as in a chain of checksums, or with what it returned."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            if i.opcode == "call" and i.name in body.users and is_scalar(i.type):
                for operand in [o for o in i.operands if o.type == i.type][:1]:
                    yield Delete((key, i.id, "skip"), key, i.id, operand.value)
                seen = module.seen(key, i)
                for value in seen.values(i.type or "")[:1] if seen and i.type != "i1" else ():
                    yield Together((key, i.id, "skip"), 0, (Delete(None, key, i.id, value),))


def observed_values(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace a value with one that it had. Without a trace, with zero or one."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            if not (i.name in body.users and is_scalar(i.type)) or i.is_terminator:
                continue
            kind, seen = i.type or "", module.seen(key, i)
            if kind == "i1" and all(user.opcode == "br" for user in body.users[i.name or ""]):
                continue  # That is for `branches`.
            had = seen.values(kind) if seen else []
            for which, value in enumerate(had or [zero(kind), ONES.get(kind, "1")]):
                yield Together((key, i.id, "value"), which, (Delete(None, key, i.id, value),))


def arithmetic(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace an operation, a `select` or an address with a value that it is computed from."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            if i.opcode in ARITHMETIC or i.opcode in ("select", "getelementptr", "fneg", "freeze"):
                same = (o.value for o in i.operands if o.type == body.type_of(i))
                named = [value for value in dict.fromkeys(same) if value[0] in "%@"]
                latest = (body.definitions[v].id if v in body.definitions else -1 for v in named)
                for _, value in sorted(zip(latest, named, strict=True), reverse=True):
                    yield Delete((key, i.id, "skip"), key, i.id, value)


def lookups(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace a load from a table with its index, as in a checksum."""
    for key, body in module.bodies():
        for i in body.instructions():
            address = i.opcode == "load" and i.address and body.definitions.get(i.address.value)
            if address and address.opcode == "getelementptr":
                index = address.operands[-1]
                if index.type == i.type and index.value.startswith("%"):
                    yield Together(
                        (key, i.id, "lookup"), None, (Delete(None, key, i.id, index.value),)
                    )


def twins(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace a load with the last one of its type before it."""
    for key, body in module.bodies():
        for i, twin in earlier(
            body, lambda i: i.type if i.opcode == "load" and is_scalar(i.type) else None
        ):
            yield Together((key, i.id, "twin"), None, (Delete(None, key, i.id, twin),))
