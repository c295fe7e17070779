"""The passes for a module that is run, in the order they run.

No function can go before the calls to it, so the search works down from the entry points: it thins
them out, inlines what they still call, and only then looks into every function.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.llvm.executed import memory, sizes
from irreduce.languages.llvm.executed.folding import Rebuild, bits_of
from irreduce.languages.llvm.executed.instrumenting import is_scalar
from irreduce.languages.llvm.executed.loops import counted, earlier, loops_of, once
from irreduce.languages.llvm.executed.program import ExecutedModule, Harmless
from irreduce.languages.llvm.executed.trace import Seen
from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.decorations import own_line
from irreduce.languages.llvm.model.edits import (
    Cut,
    Delete,
    DeleteAll,
    Drop,
    DropParameter,
    Focus,
    Local,
    Purge,
    Rename,
    ReturnVoid,
    Rewrite,
    Together,
)
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.instruction import PADS, Instruction
from irreduce.languages.llvm.model.syntax import ARITHMETIC, Span, is_pointer, zero
from irreduce.languages.llvm.passes import (
    details,
    entities,
    guesses,
    metadata,
    names,
    operands,
    variables,
)

Edits = Callable[[ExecutedModule, Hints], Iterable[Edit]]
# Inlining more than these at once would take longer than the calls that it saves.
FEW_FUNCTIONS = 300
ONES = {"i1": "true", "float": "1.0", "double": "1.0"}
FEW_TRIPS = (2, 3, 8)
# Both sides of a call must agree on these.
CONVENTION = re.compile(
    r"(?:byval|byref|sret|inreg|inalloca|signext|zeroext|nest|swift\w+|\w*cc)\b"
)
ALIGNMENT = re.compile(r", align (\d+)")
STRUCT = re.compile(r"\{ [^\"\n]*\}")
ARRAY_START = re.compile(r"getelementptr (?:inbounds )?\([^,]*, ([^,]*\* @[^,]*)(?:, i\d+ 0)+\)")
LAYOUT = (entities.DATA_LAYOUT, entities.TRIPLE)


def entry_points(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Let every other function live only while it is called."""
    lists = (key for key in module.roots if key.startswith("@llvm.global_"))
    roots = tuple(sorted({*module.entry_points, *lists} & module.entities.keys()))
    if any(key[0] == "@" and key not in roots for key in module.roots):
        yield Focus("entry points", roots, "kept while called", "attachments")
        yield Focus("entry points", roots, "kept while called")


def unrun(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Cut the edges that the traced run never took, and empty the functions that it never ran."""
    for key, body in module.bodies() if module.trace else ():
        times = {b.label: seen.times for b in body.blocks if (seen := _seen(module, key, b))}
        entry = body.blocks[0]
        if not times.get(entry.label, 1) and len(entry.instructions) + len(body.blocks) > 2:
            ids = tuple(i.id for i in entry.instructions)
            edges = tuple(range(len(entry.successors)))
            parts = DeleteAll(None, key, ids, False), Cut(None, key, entry.id, edges, plain=True)
            yield Harmless((key, "unrun"), None, parts)
        for block in (block for block in body.blocks if times.get(block.label)):
            edges = _untaken(module, key, body, block, times)
            is_invoke = block.instructions[-1].opcode == "invoke"
            if edges and len(edges) < len(block.successors) and not (is_invoke and 0 in edges):
                yield Harmless((key, block.id, "unrun"), None, (Cut(None, key, block.id, edges),))


def _untaken(
    module: ExecutedModule, key: str, body: Body, block: Block, times: dict[str, int]
) -> tuple[int, ...]:
    last = block.instructions[-1]
    condition = body.definitions.get(last.condition.value) if last.condition else None
    seen = _seen(module, key, condition) if condition and last.opcode == "br" else None
    if seen and seen.times and not seen.changes:
        return (seen.first,)
    return tuple(edge for edge, label in enumerate(block.successors) if not times.get(label, 1))


def _seen(module: ExecutedModule, key: str, part: Block | Instruction) -> Seen | None:
    return module.trace.seen.get((key, part.id)) if module.trace else None


def fold(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Promote and split stack slots, fold constants, and join blocks."""
    return (Harmless(edit.target, None, (edit,)) for edit in module.foldings())


def dead_code(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove all of a function that the output does not depend on."""
    for key, edits in module.slice.edits():
        yield Harmless((key, "dead"), None, tuple(edits))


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


def observed_values(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace a value with one that it had. Without a trace, with zero or one."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            if not (i.name in body.users and is_scalar(i.type)) or i.is_terminator:
                continue
            kind, seen = i.type or "", _seen(module, key, i)
            if kind == "i1" and all(user.opcode == "br" for user in body.users[i.name or ""]):
                continue  # That is for `branches`.
            had = seen.values(kind) if seen else []
            for which, value in enumerate(had or [zero(kind), ONES.get(kind, "1")]):
                yield Together((key, i.id, "value"), which, (Delete(None, key, i.id, value),))


def snapshots(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Start a variable with what it held when it was first read, and remove the stores before."""
    for key, snapshot in module.trace.snapshots.items() if module.trace else ():
        variable = module.entities[key].variable
        if variable and variable.initializer:
            start = Rewrite(None, key, None, variable.initializer.span, snapshot.initializer)
            stores = (Delete(None, *store) for store in snapshot.stores)
            yield Together((key, "snapshot"), None, (start, *stores))


def twins(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace a load with the last one of its type before it."""
    for key, body in module.bodies():
        for i, twin in earlier(
            body, lambda i: i.type if i.opcode == "load" and is_scalar(i.type) else None
        ):
            yield Together((key, i.id, "twin"), None, (Delete(None, key, i.id, twin),))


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


def call_results(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Replace a call with an argument, as in a chain of checksums, or with what it returned."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            if i.opcode == "call" and i.name in body.users and is_scalar(i.type):
                for operand in [o for o in i.operands if o.type == i.type][:1]:
                    yield Delete((key, i.id, "skip"), key, i.id, operand.value)
                seen = _seen(module, key, i)
                for value in seen.values(i.type or "")[:1] if seen and i.type != "i1" else ():
                    yield Together((key, i.id, "skip"), 0, (Delete(None, key, i.id, value),))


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


def loops(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Run a loop not at all, once, or a few times by a counter of its own."""
    for key, body in module.bodies():
        for loop in sorted(loops_of(body), key=lambda loop: -loop.header.id):
            if not (test := loop.test):
                continue
            header, target = loop.header.id, (key, loop.header.id, "loop")
            onward = tuple(at for at, label in enumerate(test.successors) if label in loop.labels)
            yield Together(target, "cut", (Cut(None, key, test.id, onward),))
            if test not in loop.latches:
                yield Rebuild(target, key, 1, partial(once, header=header))
            condition = body.definitions.get(test.instructions[-1].operands[0].value)
            if not (condition and sizes.bound_of(condition)):
                for trips in FEW_TRIPS:
                    yield Rebuild(target, key, trips, partial(counted, header=header, trips=trips))


def branches(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Make a branch go one way, or an invoke a call."""
    for key, body in module.bodies():
        tests = {loop.test for loop in loops_of(body)}
        for block in (block for block in reversed(body.blocks) if block not in tests):
            last, target = block.instructions[-1], (key, block.id, "branch")
            if last.opcode == "invoke":
                yield Cut(target, key, block.id, (1,))
            edges = range(len(block.successors)) if last.condition else range(0)
            for kept in {block.successors[edge]: edge for edge in edges}.values():
                yield Cut(target, key, block.id, tuple(e for e in edges if e != kept), plain=True)


def inline(module: ExecutedModule, hints: Hints) -> Iterable[Edit]:
    """Inline a function at each of its few calls, and drop it."""
    listed = entities.inline(module, hints) if len(module.functions) <= FEW_FUNCTIONS else ()
    return (edit for edit in listed if edit.target not in module.entry_points)


def parameters(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove an unused parameter or result of a function that only this module calls."""
    for key, body in module.bodies():
        calls = [*module.mentions(key)]
        is_held = any(key in entity.references for entity in module.of_kind(Kind.VARIABLE))
        if key in module.entry_points or is_held or any(i.callee != key for _, i in calls):
            continue
        for index, parameter in enumerate(body.header.parameters):
            if parameter.name not in body.users:
                yield DropParameter((key, parameter.name), key, index)
        users = ((module.entities[caller].body, i.name) for caller, i in calls)
        if body.header.return_type != "void" and not any(b and n in b.users for b, n in users):
            yield ReturnVoid((key, "return"), key)


def attributes(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """As for any module, but not a calling convention, nor a weak alignment."""
    for edit in details.attributes(module, hints):
        if isinstance(edit, Rewrite):
            entity = module.entities[edit.key]
            found = (
                (i for i in entity.body.instructions() if i.id == edit.instruction)
                if entity.body
                else ()
            )
            i = next(iter(found), None)
            word = (i.text if i else own_line(entity))[slice(*edit.span)]
            layout = module.layouts.of(i.first_type) if i and i.address else None
            alignment = ALIGNMENT.fullmatch(word)
            is_weak = alignment and layout and int(alignment[1]) < min(layout.size, 64)
            if CONVENTION.match(word) or is_weak or (word == "appending"):
                continue
        yield edit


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


def in_entry_points(edits: Edits) -> Edits:
    def first(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
        for edit in edits(module, hints):
            part = edit.edits[0] if isinstance(edit, Together) else edit
            if not (isinstance(part, Local) and part.key in module.entry_points):
                break  # A module lists its roots first.
            yield edit

    return first


def calls(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a call whose result is unused."""
    for key, body in module.bodies():
        for i in reversed([*body.instructions()]):
            is_own = memory.written(i) or i.is_debug
            if i.opcode == "call" and i.name not in body.users and not is_own:
                yield Delete((key, i.id), key, i.id)


TRACED = ExecutedModule.traced
PASSES: tuple[Pass[Any], ...] = (
    Pass("entry-points", entry_points, Stage.FIRST),
    Pass("debug-info", guesses.debug_info, Stage.FIRST),
    Pass("unrun", unrun, Stage.FIRST, study=TRACED),
    Pass("fold", fold, Stage.FIRST),
    Pass("dead-code", dead_code, Stage.FIRST),
    Pass("entry-calls", in_entry_points(calls)),
    Pass("entry-objects", objects),
    Pass("entry-results", in_entry_points(call_results), study=TRACED),
    Pass("entry-loops", in_entry_points(loops)),
    Pass("inline", inline),
    Pass("unused", unused, Stage.FINE),
    Pass("attributes", attributes, Stage.FINE),
    Pass("calls", calls, Stage.FINE),
    Pass("sizes", sizes.sizes, Stage.FINE, batch=False),
    Pass("loops", loops, Stage.FINE),
    Pass("bounds", sizes.bounds, Stage.FINE),
    Pass("branches", branches, Stage.FINE),
    Pass("snapshots", snapshots, Stage.FINE, study=TRACED),
    Pass("effects", effects, Stage.FINE),
    Pass("observed-values", observed_values, Stage.FINE, study=TRACED),
    Pass("arithmetic", arithmetic, Stage.FINE),
    Pass("twins", twins, Stage.FINE),
    Pass("indices", indices, Stage.FINE),
    Pass("parameters", parameters, Stage.FINE),
    Pass("rows", sizes.rows, Stage.POLISH, batch=False),
    Pass("initializers", initializers, Stage.POLISH),
    Pass("constants", constants, Stage.POLISH),
    Pass("layout", layout, Stage.POLISH),
    Pass("metadata-fields", metadata.fields, Stage.POLISH),
    Pass("names", own_names(names.names), Stage.POLISH),
)
ANONYMIZE: Pass[Any] = Pass("anonymize", own_names(names.anonymize), Stage.POLISH)
