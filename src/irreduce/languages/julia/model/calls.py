"""Methods, and which arguments of a call go to which of their parameters."""

import re

from irreduce.languages.julia.model.scopes import defined_name, targets
from irreduce.languages.julia.model.tree import bare_signature, parts, undecorated
from irreduce.source.grammar import Function, Invocation
from irreduce.source.parsed import Parsed
from irreduce.source.syntax import Node

HINT = re.compile(r"(?:Base\.)?@?(?:inline|noinline|propagate_inbounds)")


def function(statement: Node) -> Function | None:
    form = undecorated(statement)
    name, signature, body = defined_name(form), form.child("signature"), form.child("body")
    if form.kind != "function" or not (name and signature and body):
        return None
    call = bare_signature(signature)
    if call.kind != "call":
        return None
    return Function(statement, name, [*parts(call.parts[-1]), *_keywords(call.parts[-1])], body)


def invocation(program: Parsed, method: Function, use: Node) -> Invocation | None:
    callee = use.parent if use.parent and use.role == "name" else use
    call = callee.parent
    if not call:
        return None
    wanted = [p for p in method.parameters if p.parent and p.parent.kind == "arguments"]
    if call.kind == "arguments":
        return _handed_over(call, callee, wanted)
    if call.kind not in ("call", "dotcall") or callee.role != "callee":
        return None
    given = [item for item in parts(call.parts[-1]) if item.kind != "keyword"]
    is_variadic = any(item.kind == "..." for item in (*wanted, *given))
    if not is_variadic and not sum(p.kind != "keyword" for p in wanted) <= len(given) <= len(
        wanted
    ):
        return None
    arguments = {}
    for index, (parameter, argument) in enumerate(zip(wanted, given, strict=False)):
        if "..." in (parameter.kind, argument.kind):
            break
        arguments[index] = argument
    named = [item for item in parts(call.parts[-1]) if item.kind == "keyword"]
    by_name = {_name(program, item): item for item in (*named, *_keywords(call.parts[-1]))}
    for index, parameter in enumerate(method.parameters[len(wanted) :], len(wanted)):
        if argument_by_name := by_name.get(_name(program, parameter)):
            arguments[index] = argument_by_name
    # `@cuda f(x)` launches f, and `f.(x)` maps it.
    is_direct = call.kind == "call" and not (call.parent and call.parent.kind == "do")
    is_plain = _is_plain(program, method.node) and not is_variadic
    return Invocation(call, arguments, is_direct and is_plain)


def _is_plain(program: Parsed, statement: Node) -> bool:
    """No macro rewrites its body."""
    while statement.kind == "macrocall" and HINT.fullmatch(program.spell(statement.parts[0])):
        statement = statement.parts[-1]
    return statement.kind == "function"


def _handed_over(items: Node, callee: Node, wanted: list[Node]) -> Invocation | None:
    """As in `invokelatest(f, x)` or `launch(f, n, x)`: the last arguments go to the function."""
    given = [item for item in parts(items) if item.kind != "keyword"]
    if callee not in given or not items.parent or items.parent.kind != "call":
        return None
    after = given[given.index(callee) + 1 :]
    pairs = zip(reversed(range(len(wanted))), reversed(after), strict=False)
    return Invocation(items.parent, dict(sorted(pairs)), inlinable=False)


def _keywords(arguments: Node) -> list[Node]:
    return [item for part in arguments.parts if part.kind == "keywords" for item in part.parts]


def _name(program: Parsed, item: Node) -> str:
    name = next(targets(item), None)
    return program.spell(name) if name and item.kind != "..." else ""
