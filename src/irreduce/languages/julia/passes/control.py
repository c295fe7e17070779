"""Passes that straighten how values reach the failing line."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.languages.julia.model.scopes import targets
from irreduce.source import layout
from irreduce.source.passes import functions
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

# Each element that is tried costs a call, and the elements of a long table are data.
MOST_ELEMENTS = 6


def lets(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a `let` with its bindings and its body, or move one binding's value to its use."""
    for node in (node for node in program.nodes if node.kind == "let"):
        bindings, body = node.parts[0].parts, node.parts[-1].parts
        data, assigned = program.data(node), [b for b in bindings if b.kind == "assignment"]
        if body and program.statement_of(node) is node:
            line_end = layout.newline(data) + layout.indent_at(data, node.span.start)
            lines = [piece for binding in assigned for piece in (binding.span, line_end)]
            inside = layout.copied(data, layout.covering(body), line_end.lstrip(b"\r\n"))
            yield program.edit("let", node, [Change(node.span, (*lines, *inside))])
        for binding in assigned:
            if len(uses := _uses(program, binding.parts[0])) == 1:
                change = program.substitute(uses[0], binding.parts[-1])
                yield program.edit("binding", binding, [change], drops=[binding])


def loops(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a loop with its body, for the first value. `items` makes the culprit the first."""
    for loop in (node for node in program.nodes if node.kind == "for"):
        heads, body = list(loop.parts[0].find("in")), loop.parts[-1].parts
        if len(heads) != 1 or not body or heads[0].parts[0].kind != "identifier":
            continue
        variable, values = heads[0].parts[0], heads[0].parts[-1]
        uses = _uses(program, variable)
        unwrap = layout.unwrapped(program.data(loop), loop.span, layout.covering(body))
        for value in _first(program, values):
            changes = [*unwrap, *(program.substitute(use, value) for use in uses)]
            yield program.edit("loop", loop, changes, variant=program.identity(value))
        if len(uses) == 1 and values.kind not in ("tuple", "vect", "binary"):
            first = Change(uses[0].span, (b"first(", values.span, b")"))
            yield program.edit("loop", loop, [*unwrap, first])


def comprehensions(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Turn `[f(x) for x in [a]]` into `[f(a)]`."""
    for node in program.nodes:
        generator = node.parts[-1] if node.kind == "comprehension" else node
        loops = generator.parts[1:] if generator is not node else []
        heads = [head for part in loops for head in part.find("in")]
        if len(heads) == 1 and heads[0].parts[0].kind == "identifier":
            tail = Change(generator.span._replace(start=generator.parts[0].span.end))
            for value in _first(program, heads[0].parts[-1]):
                uses = (program.substitute(use, value) for use in _uses(program, heads[0].parts[0]))
                yield program.edit("unroll", node, [tail, *uses], variant=program.identity(value))


def _first(program: JuliaProgram, values: Node) -> list[Node]:
    is_range = values.kind == "binary" and program.spell(values.children[1]) == ":"
    return values.parts[:1] if is_range or values.kind in ("tuple", "vect") else []


def lambdas(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Write a function of one expression where it is handed over, if that is its only use."""
    for function in program.functions:
        symbol, body = program.names.defines.get(function.name), function.body
        if not symbol or len(symbol.definitions) > 1 or len(symbol.uses) != 1:
            continue
        use, items = symbol.uses[0], function.node.parts[0].parts[-1:]
        is_short = function.node.kind == "function" and body.kind != "block"
        if is_short and use.parent and use.parent.kind == "arguments" and items:
            is_bare = [parameter.kind for parameter in function.parameters] == ["identifier"]
            head = function.parameters[0] if is_bare else items[0]
            if items[0].kind == "arguments" and not function.node.holds(use):
                change = Change(use.span, (head.span, b" -> ", body.span))
                yield program.edit("lambda", function.node, [change], drops=[function.node])


def lookups(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace an element of a table with one that the table lists, since no other can go."""
    for node in (node for node in program.nodes if node.kind == "index"):
        symbol = program.names.refers.get(node.parts[0])
        assignment = symbol and program.assignment(program.statement_of(symbol.definitions[0]))
        table = assignment.value if assignment else node.parts[0]
        elements = {program.spell(e): e for e in table.parts if table.kind in ("vect", "tuple")}
        for text, element in elements.items() if len(elements) <= MOST_ELEMENTS else ():
            yield program.edit("lookup", node, [program.substitute(node, element)], variant=text)


def defaults(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a parameter with its default, or drop a default that no call needs."""
    for function in program.functions:
        calls = program.invocations(function)
        for index, parameter in enumerate(function.parameters):
            if parameter.kind != "keyword":
                continue
            name, value = parameter.parts[0], parameter.parts[-1]
            given = [call.arguments[index] for call in calls if index in call.arguments]
            changes = [program.substitute(use, value) for use in _uses(program, name)]
            yield program.edit("default", parameter, changes, drops=[parameter, *given])
            if given and len(given) == len(calls):
                change = Change(parameter.span, (name.span,))
                yield program.edit("default", parameter, [change], variant="required")


def inline_arguments(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a parameter with its argument, but never move an allocation into a kernel."""
    built_outside = {
        ("argument", program.identity(function.parameters[index]))
        for function in program.functions
        for call in program.invocations(function)
        for index, argument in call.arguments.items()
        if _is_launch(call.node, call.inlinable) and argument.children
    }
    edits = functions.inline_arguments(program, hints)
    return (edit for edit in edits if edit.target not in built_outside)


def direct_calls(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace `invokelatest(f, x)` with `f(x)`."""
    for call in program.nodes:
        is_indirect = call.kind == "call" and program.spell(call.parts[0]).endswith("invokelatest")
        if is_indirect and (items := call.parts[-1].parts):
            rest = items[1].span.start if items[1:] else call.span.end - 1
            change = Change(call.span._replace(end=rest), (items[0].span, b"("))
            yield program.edit("direct", call, [change])


def _is_launch(call: Node, is_inlinable: bool) -> bool:
    return not is_inlinable or (call.parent is not None and call.parent.kind == "macrocall")


def _uses(program: JuliaProgram, pattern: Node) -> list[Node]:
    symbols = (program.names.defines.get(name) for name in targets(pattern))
    return [use for symbol in symbols if symbol for use in symbol.uses]
