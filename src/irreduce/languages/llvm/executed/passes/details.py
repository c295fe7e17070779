"""Passes over attributes, constants and names."""

import re
from collections.abc import Callable, Iterable, Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.executed import memory
from irreduce.languages.llvm.executed.folding import bits_of
from irreduce.languages.llvm.executed.passes import sizes
from irreduce.languages.llvm.executed.program import ExecutedModule
from irreduce.languages.llvm.model.decorations import FLAGS, own_line
from irreduce.languages.llvm.model.edits import (
    Drop,
    Rename,
    Rewrite,
    Together,
)
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.syntax import Span, is_pointer
from irreduce.languages.llvm.passes import details, entities, operands, variables

Edits = Callable[[ExecutedModule, Hints], Iterable[Edit]]
# Without one of these the program would be another, and mostly a wrong one.
MEANINGFUL = re.compile(
    r"\b(?:byval|byref|sret|inreg|inalloca|signext|zeroext|nest|swift\w+|\w+cc|appending"
    r"|thread_local|returns_twice|null_pointer_is_valid)\b"
)
PERMISSIONS = FLAGS | {"nsw", "nuw", "exact", "disjoint", "nneg", "noinline", "noalias"}
ALIGNMENT = re.compile(r", align (\d+)")
STRUCT = re.compile(r"\{ [^\"\n]*\}")
ARRAY_START = re.compile(r"getelementptr (?:inbounds )?\([^,]*, ([^,]*\* @[^,]*)(?:, i\d+ 0)+\)")
LAYOUT = (entities.DATA_LAYOUT, entities.TRIPLE)


def attributes(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove an attribute or the like, but not a calling convention, nor a weak alignment."""
    return (edit for edit, word in _removable(module, hints) if word not in PERMISSIONS)


def flags(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a flag that allows an optimisation. The fault often needs a few."""
    return (edit for edit, word in _removable(module, hints) if word in PERMISSIONS)


def _removable(module: ExecutedModule, hints: Hints) -> Iterator[tuple[Edit, str]]:
    has_setjmp = "returns_twice" in module.text
    by_id = {(key, i.id): i for key, body in module.bodies() for i in body.instructions()}
    for edit in details.attributes(module, hints):
        if not isinstance(edit, Rewrite):
            yield edit, ""
            continue
        i = None if edit.instruction is None else by_id[edit.key, edit.instruction]
        word = (i.text if i else own_line(module.entities[edit.key]))[slice(*edit.span)]
        layout = module.layouts.of(i.first_type) if i and i.address else None
        alignment = ALIGNMENT.fullmatch(word)
        is_weak = alignment and layout and int(alignment[1]) < layout.size
        group = module.entities[word].text if word in module.entities else word
        if not (is_weak or MEANINGFUL.search(group) or (word == "volatile" and has_setjmp)):
            yield edit, word


def unused(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a global that nothing refers to, such as a list of constructors."""
    for key, entity in module.entities.items():
        is_wide = entity.kind in (Kind.DATA, Kind.NAMED_METADATA)
        if key in module.roots and key not in module.entry_points and (is_wide or key[0] in "@%$#"):
            yield from [Drop(key, key)] * (key not in LAYOUT)


def layout(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove the triple and the data layout, unless tools might then lay a struct out unalike."""
    if not STRUCT.search(module.text):
        yield from (Drop(key, key) for key in LAYOUT if key in module.entities)


def indices(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Index with a value before it is widened, and spell an array's start as a cast."""
    for key, body in module.bodies():
        for i in body.instructions():
            for at, index in enumerate(i.operands[1:] if i.opcode == "getelementptr" else ()):
                cast = body.definitions.get(index.value)
                if cast and cast.opcode in ("zext", "sext") and cast.operands:
                    narrow, span = cast.operands[0], Span(index.start, index.span.end)
                    edit = Rewrite(None, key, i.id, span, f"{narrow.type} {narrow.value}")
                    yield Together((key, i.id, at, "index"), None, (edit,))
            for at, operand in enumerate(i.operands):
                if start := ARRAY_START.fullmatch(operand.value):
                    cast_text = f"bitcast ({start[1]} to {operand.type})"
                    yield Rewrite((key, i.id, at, "start"), key, i.id, operand.span, cast_text)


def initializers(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Make an initializer, or a number in it, zero. Text and addresses stay."""
    for edit in variables.initializers(module, hints):
        if isinstance(edit, Rewrite):
            old = module.entities[edit.key].text[slice(*edit.span)]
            yield from () if re.search(r'@|c"', old) else [edit]
    yield from sizes.members(module)


def constants(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Make a large constant small, where no address or library function depends on it."""
    for key, body in module.bodies():
        for i in body.instructions():
            callee = module.entities.get(i.callee or "")
            is_sized = (
                callee and callee.is_declaration and any(is_pointer(o.type) for o in i.operands)
            )
            if (
                i.opcode in ("getelementptr", "alloca", "switch")
                or is_sized
                or memory.is_allocation(i)
            ):
                continue
            for at, o in enumerate(i.operands):
                if bits_of(o.type) and memory.INTEGER.fullmatch(o.value) and abs(int(o.value)) > 99:
                    for small in ("1", "3"):
                        yield Rewrite((key, i.id, at, "small"), key, i.id, o.span, small)
                elif o.type in ("float", "double") and len(
                    short := operands.respelled(o.value)
                ) < len(o.value):
                    yield Rewrite((key, i.id, at, "short"), key, i.id, o.span, short)


def own_names(edits: Edits) -> Edits:
    """Without the edits that rename an entry point, or what a library defines."""

    def kept(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
        for edit in edits(module, hints):
            key = edit.names[0][0] if isinstance(edit, Rename) else ""
            if not (key in module.entry_points or (key and module.entities[key].is_declaration)):
                yield edit

    return kept
