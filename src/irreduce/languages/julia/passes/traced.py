"""Passes that act on what a traced run showed."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from irreduce.core.failure import Hints
from irreduce.core.oracle import Call
from irreduce.core.program import Ask, Edit
from irreduce.languages.julia.model.observed import origin_of
from irreduce.languages.julia.model.program import JuliaProgram, Traced
from irreduce.languages.julia.model.scopes import defined_name
from irreduce.languages.julia.model.tree import undecorated
from irreduce.languages.julia.oracles import trace
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

# A program is traced again once it has shrunk to this share, unless it is this short.
RETRACED_SHARE, FEW_LINES = 0.7, 40


def study(folder: Path, program: JuliaProgram, ask: Ask) -> JuliaProgram:
    lines, traced_at = program.candidate.size.lines, program.observed.lines
    if traced_at and not FEW_LINES < lines < RETRACED_SHARE * traced_at:
        return program
    call = Call(program.candidate, trace.LONGEST_SECONDS)
    plain, traced = ask(call), ask(replace(call, probe=trace.probe()))
    return program.observing(trace.read(traced, plain, folder))


def idle_methods(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a method that was never compiled. A function that other code names stays declared."""
    forms = ((statement, undecorated(statement)) for statement in program.statements)
    idle = {
        form: statement
        for statement, form in forms
        if form.kind in ("function", "macro") and origin_of(program, form) in program.observed.idle
    }
    listed = {*map(program.spell, program.listed)}
    for form, statement in reversed(idle.items()):
        name, target = defined_name(form), ("idle", program.identity(statement))
        symbol = program.names.defines.get(name) if name else None
        # A capital marks a constructor, whose type is there without it.
        is_own = name and not program.spell(name).lstrip("_")[:1].isupper()
        is_named = symbol and (symbol.name in listed or not all(map(statement.holds, symbol.uses)))
        if name and symbol and is_own and is_named:
            peers = [d for d in symbol.definitions if _package(d) == _package(name)]
            if peers[0] is name and all(_definition(peer) in idle for peer in peers):
                declaration = Change(statement.span, (b"function ", name.span, b" end"))
                if form.kind == "function":
                    yield Traced(target, None, (declaration,))
                continue
        yield Traced(target, None, (), drops=(statement,))


def idle_at_first(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """The same for a large input, while the trace and its tree are at hand."""
    if program.is_outlined and program.observed.lines == program.candidate.size.lines:
        yield from idle_methods(program, hints)


def _package(name: Node) -> str:
    """Globals are one space to us, but two packages may well have a function of the same name."""
    return name.span.file.rpartition("src/")[0]


def _definition(name: Node) -> Node | None:
    return next((node for node in name.ancestors() if node.child("signature")), None)
