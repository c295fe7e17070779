"""Passes over macro calls and quoted code."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.source import layout
from irreduce.source.spans import Change
from irreduce.source.syntax import Node


def macros(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a macro call with its last argument, or remove one of the others."""
    for node in program.nodes:
        arguments = node.parts[1:] if node.kind == "macrocall" else []
        if not arguments or arguments[-1].kind == "arguments":
            continue
        yield program.edit(
            "macro", node, [Change(node.span._replace(end=arguments[-1].span.start))]
        )
        for before, argument in zip(node.parts, arguments, strict=False) if arguments[1:] else ():
            gap = argument.span._replace(start=before.span.end)
            yield program.edit("macro-argument", argument, [Change(gap)])


def unquote(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Turn a `@generated` function or an `@eval` into the plain code that it quotes."""
    for node in program.nodes:
        macro = program.spell(node.parts[0]) if node.kind == "macrocall" else ""
        if macro not in ("generated", "eval") or node.parts[-1].kind == "arguments":
            continue
        form = node.parts[-1]
        changes = [Change(node.span._replace(end=form.span.start))]
        for quote in form.find("quote") if macro == "generated" else ():
            changes += _opened(program, quote)
        for splice in form.find("$"):
            value = splice.parts[-1]
            value = value.parts[0] if value.kind == "parens" and value.parts else value
            if value.kind == "symbol":
                changes.append(
                    Change(splice.span, (value.span._replace(start=value.span.start + 1),))
                )
            else:
                changes.append(program.substitute(splice, value))
        # It may work only once the strings that it built have become literals.
        is_literal = not any(
            any(part.kind != "text" for part in string.parts) for string in form.find("string")
        )
        yield program.edit("unquote", node, changes, variant=is_literal)


def _opened(program: JuliaProgram, quote: Node) -> list[Change]:
    inner = quote.parts[-1]
    code = inner.parts[0].parts if inner.kind == "begin" else inner.parts
    if inner.kind not in ("begin", "parens") or not code:
        return []
    if len(code) == 1:
        return [Change(quote.span, (code[0].span,))]
    statement = program.statement_of(quote)
    if statement is quote or statement.kind == "return":
        return layout.unwrapped(program.data(quote), statement.span, layout.covering(code))
    return []
