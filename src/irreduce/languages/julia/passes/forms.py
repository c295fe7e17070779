"""Passes over the forms at the top of a file or a module."""

from bisect import bisect_left
from collections.abc import Iterator
from operator import itemgetter

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.julia.model import imports, reach
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.languages.julia.model.tree import bare_signature, undecorated
from irreduce.languages.julia.model.values import COMPOUNDS
from irreduce.source import layout
from irreduce.source.grammar import Function
from irreduce.source.layout import LINE_WIDTH
from irreduce.source.names import Symbol
from irreduce.source.parsed import Reshape
from irreduce.source.passes import statements
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

DEFINITIONS = ("function", "macro", "struct", "abstract", "primitive", "module")
# A script's `main` and the phases that it calls. Below those, a step takes little along.
MAIN_LINE_DEPTH = 2
# Below this, `statements` needs few calls in any order, and `top_down` would only repeat them.
SOME_LINES = 200


def top_level(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a whole cell or top-level form that runs something, the last first."""
    named = filter(None, map(program.statement_at, hints.places))
    needed = {node for statement in named for node in (statement, *statement.ancestors())}
    for statement in reversed(program.top_level):
        kind = undecorated(statement).kind
        is_action = kind not in (*DEFINITIONS, "using", "import", "export")
        if not is_action or statement in needed or program.is_fixed(statement):
            continue
        if not program.names.uses_outside(statement) and not _includes(program, statement):
            # A loop that could not go deserves another try once it is empty.
            is_hollow = kind in COMPOUNDS and not any(b.parts for b in program.bodies(statement))
            yield program.edit("statement", statement, drops=[statement], variant=is_hollow)


def main_line(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a step of the functions nearest the top, which takes all that only it calls along."""
    named = filter(None, map(program.statement_at, hints.places))
    needed = {node for statement in named for node in (statement, *statement.ancestors())}
    methods: dict[Symbol | None, list[Function]] = {}
    for function in program.functions:
        methods.setdefault(program.names.defines.get(function.name), []).append(function)
    steps = [s for s in reversed(program.top_level) if undecorated(s).kind not in DEFINITIONS]
    for _ in range(MAIN_LINE_DEPTH):
        called = [methods.pop(s, []) for step in steps for s in program.names.used_by(step)]
        bodies = (own[0].body for own in called if len(own) == 1 and _is_called(program, own[0]))
        steps = [s for body in bodies if body.kind == "block" for s in reversed(body.parts)]
        for step in (step for step in steps if step not in needed):
            yield program.edit("statement", step, drops=[step], variant=False)


def top_down(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """In packages, cut branches and statements from callers first: each takes its callees along."""
    if len(program.trees) == 1 or program.candidate.size.lines < SOME_LINES:
        return
    live = reach.reachable(program, program.top_level, set())
    methods = [s for s in live if undecorated(s).kind == "function"]
    rank = {s.span: index for index, s in enumerate(methods)}
    starts = sorted(rank)
    ranked = []
    for edit in (*statements.hoist(program, hints), *statements.statements(program, hints)):
        assert isinstance(edit, Reshape)
        span = edit.drops[0].span if edit.drops else edit.changes[0].span
        if at := bisect_left(starts, span._replace(end=0)):
            method = starts[at - 1]
            if method.file == span.file and span.end <= method.end:
                ranked.append((rank[method], edit))
    yield from (edit for _, edit in sorted(ranked, key=itemgetter(0)))


def unreachable(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a definition that nothing reaches, such as a method for a type that is never made."""
    for statement in reversed(program.unreachable.values()):
        yield program.edit("unreachable", statement, drops=[statement])


def listed_names(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove the names that no code uses from a list of imports or exports."""
    names = program.names
    used = {*names.unbound, *(symbol.name for symbol in names.symbols.values() if symbol.uses)}
    used |= {
        program.spell(n.children[0]) + "_str" for n in program.nodes if n.kind == "string_macro"
    }
    lists = (node for node in program.statements if node.kind in ("export", "public"))
    unused: dict[Node, list[Node]] = {}
    for name in (*program.listed, *(name for node in lists for name in node.find("identifier"))):
        if program.spell(name) not in used:
            unused.setdefault(program.statement_of(name), []).append(name)
    for statement, some in unused.items():
        drops = imports.entries(program, some)
        yield program.edit("listed", statement, drops=drops, variant=len(some))


def docstrings(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a docstring."""
    for node in program.nodes:
        if node.kind == "doc":
            text = node.span._replace(end=node.parts[-1].span.start)
            # Without its docstring, a signature would be a call.
            is_signature = bare_signature(node.parts[-1]).kind in ("call", "identifier", "field")
            yield program.edit("docstring", node, [Change(node.span if is_signature else text)])


def modules(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a module with its content, and drop its name from imports and qualified names."""
    for module in (node for node in program.nodes if node.kind == "module"):
        symbol = program.names.defines.get(module.parts[0])
        statement, body = program.statement_of(module), module.parts[-1].parts
        if not symbol or not body:
            continue
        changes = layout.unwrapped(program.data(module), statement.span, layout.covering(body))
        drops = [s for s in body if s.kind in ("export", "public")]
        for use in symbol.uses:
            holder = use.parent or use
            if holder.kind == "importpath":
                drops.append(_import_of(program, holder))
            elif holder.kind == "field" and use is holder.parts[0]:
                changes.append(Change(use.span._replace(end=use.span.end + 1)))
            elif holder.kind == "field":
                changes.append(Change(use.span._replace(start=use.span.start - 1)))
        # What the module imported from beside it is now simply there.
        imports = (s for s in body if s.kind in ("using", "import"))
        drops += [s for s in imports if program.spell(s.parts[0]).startswith("..")]
        yield program.edit("module", module, changes, drops=drops)


def own_functions(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Make a method of another module's function, such as `Base.size`, a function of its own."""
    for statement in program.top_level:
        signature = undecorated(statement).child("signature")
        call = signature and bare_signature(signature)
        name = call.parts[0] if call and call.kind == "call" else None
        if name and name.kind == "field" and program.spell(name.parts[-1]) in program.names.unbound:
            yield program.edit("own", name, [Change(name.span, (name.parts[-1].span,))])


def short_functions(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Write a function of one expression as `f(x) = ...`."""
    for node in program.nodes:
        body = node.child("body") if node.kind == "function" else None
        if not body or body.kind != "block" or len(body.parts) > 1 or node.parts[0].kind == "tuple":
            continue
        value = program.returned(body.parts[0]) if body.parts else None
        if body.parts and (not value or value.kind in COMPOUNDS):
            continue
        signature, result = node.parts[0].span, value.span if value else b"nothing"
        width = len(program.text(signature)) + (len(program.text(value.span)) if value else 0)
        if width < LINE_WIDTH and not (value and b"\n" in program.text(value.span)):
            yield program.edit("short", node, [Change(node.span, (signature, b" = ", result))])


def margins(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Move a statement that has come out to the top of a file back to the margin."""
    for statement in (s for root in program.trees.values() for s in root.parts):
        data, span = program.data(statement), statement.span
        start = layout.line_start(data, span.start)
        if data[start : span.start].isspace():
            change = Change(span._replace(start=start), (*layout.copied(data, span, b""),))
            yield program.edit("margin", statement, [change])


def _is_called(program: JuliaProgram, function: Function) -> bool:
    """As a function, not as the constructor of a type."""
    return len(program.names.defines[function.name].definitions) == 1


def _import_of(program: JuliaProgram, path: Node) -> Node:
    """The path, where it is one of several modules on a line, or else the whole line."""
    statement, items = program.statement_of(path), path.parent or path
    return path if statement.parts == [items] and len(items.parts) > 1 else statement


def _includes(program: JuliaProgram, statement: Node) -> bool:
    return any(program.spell(name) == "include" for name in statement.find("identifier"))
