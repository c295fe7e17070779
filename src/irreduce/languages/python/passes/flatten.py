"""Passes that take away what only carries a call: a class, a generator, a lookup."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source import layout
from irreduce.source.grammar import Function
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

Field = tuple[str, Node, list[Node]]
"""Its name, its value, and what goes once nothing reads it."""


def _methods(program: PythonProgram) -> Iterator[tuple[Node, list[Function]]]:
    for statement in program.statements:
        body = program.definition(statement).child("body")
        if body and program.definition(statement).kind == "class_definition":
            yield statement, [f for f in program.functions if f.node.parent is body]


def classes(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Turn a class into the one method that matters: `Net()(x)` and `Op.apply(x)` call `Net(x)`."""
    for statement, methods in _methods(program):
        name = program.definition(statement).child("name")
        symbol = program.names.defines.get(name) if name else None
        for method in methods if name and symbol else ():
            if not name or not symbol or (program.spell(method.name) == "__init__" and methods[1:]):
                continue
            receivers = [
                p for p in method.parameters[:1] if program.spell(p) in ("self", "cls", "ctx")
            ]
            if any(_uses(program, receiver) for receiver in receivers):
                continue
            data = program.data(statement)
            swaps = [Change(method.name.span, (name.span,))]
            swaps += layout.without_items(method.parameters, dict.fromkeys(receivers))
            indent = layout.indent_at(data, statement.span.start)
            text = layout.copied(data, program.definition(method.node).span, indent, swaps)
            changes = [Change(statement.span, (*text,))]
            wanted = (program.spell(method.name), "apply")
            for use in symbol.uses if program.spell(method.name) != "__init__" else ():
                made = use.parent if use.parent and use.role == "function" else use
                if (
                    made.parent
                    and made.role == "object"
                    and program.spell(made.parent.children[-1]) in wanted
                ):
                    made = made.parent
                changes += [Change(made.span, (use.span,))] * (made is not use)
            yield program.edit("class", statement, changes, variant=program.identity(method.node))


def fields(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Replace `thing.name` with the value that it was given, if that needs nothing local."""
    reads: dict[str, list[Node]] = {}
    for name in program.attributes:
        use = name.parent
        is_set = use and use.parent and use.role == "left" and "assignment" in use.parent.kind
        if use and not is_set and not program.is_imported(use):
            reads.setdefault(program.spell(name), []).append(use)
    for field, value, drops in (*_assigned(program), *_declared(program), *_options(program)):
        is_free = all(symbol.scope.kind == "module" for symbol in program.names.used_by(value))
        uses = reads.get(field, [])
        # Another object may have a field of the same name.
        selfs = [use for use in uses if program.spell(use.children[0]) == "self"]
        others = [use for use in uses if use not in selfs]
        is_member = any(outer.kind == "class_definition" for outer in drops[0].ancestors())
        tried = [uses, *[selfs if is_member else others] * bool(selfs and others)]
        for some in tried if is_free and (uses or drops[1:]) else ():
            changes = [program.substitute(use, value) for use in some]
            yield program.edit("field", drops[0], changes, drops=drops, variant=len(some))


def _assigned(program: PythonProgram) -> Iterator[Field]:
    """`self.name = value`"""
    for node in program.nodes:
        target, value = node.child("left"), node.child("right")
        if node.kind == "assignment" and target and value and target.kind == "attribute":
            yield program.spell(target.children[-1]), value, [program.statement_of(node)]


def _declared(program: PythonProgram) -> Iterator[Field]:
    """A dataclass's field, with what its first construction gives, or else its default."""
    for statement, _ in _methods(program):
        name, body = map(program.definition(statement).child, ("name", "body"))
        symbol = program.names.defines.get(name) if name else None
        made = [
            use.parent.child("arguments") for use in (symbol.uses if symbol else ()) if use.parent
        ]
        given = next((arguments.parts for arguments in made if arguments), [])
        keywords = {program.spell(a.children[0]): a for a in given if a.kind == "keyword_argument"}
        positional = iter(argument for argument in given if argument not in keywords.values())
        for member in program.parts(body) if body else ():
            inner = member.children[0] if member.children else member
            if inner.kind == "assignment":
                field = program.spell(inner.children[0])
                argument = (
                    (next(positional, None) or keywords.get(field)) if inner.child("type") else None
                )
                if value := program.argument_value(argument) if argument else inner.child("right"):
                    yield field, value, [member, *filter(None, [argument])]


def _options(program: PythonProgram) -> Iterator[Field]:
    """`parser.add_argument("--name", default=value)`"""
    for node in program.nodes:
        if node.kind == "call" and program.text(node.children[0].span).endswith(b".add_argument"):
            given = node.children[1].parts
            flags = (program.spell(flag).strip("\"'") for flag in given if flag.kind == "string")
            field = max(flags, key=len, default="").lstrip("-").replace("-", "_")
            for default in (a for a in given if program.text(a.span).startswith(b"default")):
                yield field, program.argument_value(default), [program.statement_of(node)]


def generators(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a call of a generator that only yields one value with a list of that value."""
    for function in program.functions:
        steps = program.parts(function.body)
        only = steps[0].children[0] if len(steps) == 1 and steps[0].children else None
        calls = program.invocations(function)
        if only and only.kind == "yield" and only.parts and calls:
            is_from = any(child.kind == "from" for child in only.children)
            value = only.parts[0].span
            pieces = (value,) if is_from else (b"[", value, b"]")
            changes = [Change(call.node.span, pieces) for call in calls]
            yield program.edit("generator", function.node, changes, drops=[function.node])


def wrappers(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a class of one field with what it wraps: `Box(x).item` becomes `x`."""
    for statement, methods in _methods(program):
        name, body = map(program.definition(statement).child, ("name", "body"))
        symbol = program.names.defines.get(name) if name else None
        members = program.parts(body) if body else []
        if not symbol or methods or len(members) != 1 or not members[0].children:
            continue
        field = program.spell(next(members[0].find("identifier"), members[0]))
        calls = [use.parent for use in symbol.uses if use.parent and use.role == "function"]
        made = [(call, given) for call in calls for given in call.children[1].parts[:1]]
        changes = [program.substitute(call, program.argument_value(given)) for call, given in made]
        reads = [n.parent for n in program.attributes if n.parent and program.spell(n) == field]
        # Other objects may have a field of that name, and those are often parameters.
        fewer = [read for read in reads if not _is_parameter(program, read.children[0])]
        for some in [reads, *[fewer] * (fewer != reads)] if made else ():
            cuts = [Change(r.span._replace(start=r.children[0].span.end)) for r in some]
            yield program.edit(
                "wrapper", statement, [*changes, *cuts], drops=[statement], variant=len(some)
            )


def _is_parameter(program: PythonProgram, node: Node) -> bool:
    symbol = program.names.refers.get(node)
    return bool(symbol and any(n.kind == "parameters" for n in symbol.definitions[0].ancestors()))


def plain_attributes(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Turn `getattr(x, "name")` into `x.name`."""
    for call in program.nodes:
        is_lookup = call.kind == "call" and program.spell(call.children[0]) == "getattr"
        given = call.children[1].parts if is_lookup else []
        name = program.spell(given[1])[1:-1] if given[1:] and given[1].kind == "string" else ""
        if name.isidentifier() and given[0].kind in program.grammar.atoms:
            change = Change(call.span, (given[0].span, f".{name}".encode()))
            yield program.edit("getattr", call, [change])


def _uses(program: PythonProgram, parameter: Node) -> list[Node]:
    symbol = program.names.defines.get(parameter)
    return symbol.uses if symbol else []
