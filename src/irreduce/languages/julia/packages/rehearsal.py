"""Rewrites a script so that less of its packages runs, before any of them is copied."""

import re
from collections.abc import Collection, Mapping, Sequence

from irreduce.core.failure import Goal
from irreduce.core.growth import Best
from irreduce.core.language import Context
from irreduce.core.oracle import Call, Outcome, answered
from irreduce.languages.julia.model import imports, loading
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.languages.julia.oracles import trace
from irreduce.languages.julia.oracles.environment import Catalog, below, kept_packages
from irreduce.languages.julia.oracles.oracle import GrownOracle, JuliaOracle
from irreduce.languages.julia.packages import descent, direct
from irreduce.languages.julia.packages.tools import innermost_site
from irreduce.languages.julia.packages.wiretaps import wiretaps

# How LLVM IR names a method, as in a dump of the function that failed.
IN_IR = re.compile(r"julia_([\w!]+?)_\d+")


def shortened(
    best: Best, cold: Outcome, loaded: Catalog, tools: Mapping[str, str], context: Context
) -> "Rehearsal":
    program, kept = best.program, below(loaded, kept_packages(context.options))
    assert isinstance(program, JuliaProgram)
    packages = [name for name in loaded if name not in tools and name not in kept]
    taps = [*wiretaps(loaded, tools, program.documents[program.entry].data)]
    rehearsal = Rehearsal(best, cold, context)
    is_deeper = rehearsal.descend(packages)
    rehearsal.spell_out(taps, tools)
    is_first = not isinstance(best.task.oracle, GrownOracle) and not context.options.anonymize
    if taps and is_first and not is_deeper:
        # Reduction may have inlined the very parameters that a deeper call could be given.
        whole = (
            best.task.program.copied() if isinstance(best.task.program, JuliaProgram) else program
        )
        whole.credits = program.credits
        again = Rehearsal(best._replace(program=whole), cold, context)
        if again.spell_out(taps, tools) and again.descend(packages):
            rehearsal = again
    rehearsal.drop_imports(packages)
    return rehearsal


class Rehearsal:
    """`best` is the script so far, which need not be simpler than the user's result."""

    def __init__(self, best: Best, cold: Outcome, context: Context) -> None:
        assert isinstance(best.task.oracle, JuliaOracle)
        self.best, self._cold, self._context = best, cold, context
        self._oracle, self._start = best.task.oracle, best.program
        self.compiled: set[str] = set()
        """The packages whose methods were."""

    @property
    def program(self) -> JuliaProgram:
        assert isinstance(self.best.program, JuliaProgram)
        return self.best.program

    def descend(self, packages: Sequence[str]) -> bool:
        """Take the deepest call into these packages that still fails, if there is one."""
        traced = self._run(self.program, trace.probe(shortcuts_into=packages))
        shortcuts = trace.shortcuts(traced, self._oracle.workspace.slot)
        self.compiled |= trace.compiled_packages(traced)
        named = {*IN_IR.findall(self._cold.output)}
        reached: dict[trace.Shortcut, Best | None] = {}

        def fails(shortcut: trace.Shortcut) -> bool:
            reached[shortcut] = self._taking(shortcut)
            return reached[shortcut] is not None

        for some in (
            [s for s in shortcuts if s.is_replay],
            [s for s in shortcuts if not s.is_replay],
        ):
            if found := descent.deepest(some, packages, fails, named):
                self.best = reached[found] or self.best
                return True
        return False

    def spell_out(self, taps: Sequence[trace.Wiretap], tools: Collection[str]) -> bool:
        """Write the compiler's arguments down, not compute them. Says whether it could."""
        traced, context = self._run(self.program, trace.probe(taps)), self._context
        call = trace.failing_call(traced, self.best.failure.message)
        catalog = self._oracle.catalog
        if call and direct.skippable_layers(call, catalog, tools, context.options) is not None:
            calling = direct.calling(self.program, call, survives=self._cold.status == 0)
            if spelled := self._kept(answered(calling, context.ask)):
                self.best = spelled
                return True
        return False

    def drop_imports(self, packages: Collection[str]) -> None:
        """Of these, which the shorter way may do without."""
        for name in packages:
            program = self.program
            paths = [p for p in loading.imports(program) if program.spell(p.parts[0]) == name]
            if paths and self.best.program is not self._start:
                drops = [*imports.entries(program, paths), *program.unreachable.values()]
                shorter = program.edited(program.removal(drops)).probed()
                self.best = self._kept(answered(shorter, self._context.ask)) or self.best

    def _taking(self, shortcut: trace.Shortcut) -> Best | None:
        if not shortcut.is_replay:
            program = answered(descent.taking(self.program, shortcut), self._context.ask)
            return self._kept(program) if program else None
        call = trace.ToolCall((), shortcut.imports, shortcut.code)
        program = answered(direct.calling(self.program, call, survives=False), self._context.ask)
        outcome, task, catalog = self._run(program), self.best.task, self._oracle.catalog
        shown, own = task.read(outcome, program), self.best.failure
        site = innermost_site(catalog, own, self._cold.output)
        # The user's line and the frames above are gone. The package's own line takes their place.
        for failure in shown if site == innermost_site(catalog, own, outcome.output) else ():
            if site and failure.message == own.message:
                program.replayed = shortcut.code.partition("(")[0]
                goal = Goal.keeping(failure, shown, task.wanted, self.best.goal.loose)
                return Best(task, goal, program, failure)
        return None

    def _kept(self, program: JuliaProgram) -> Best | None:
        failure = self.best.goal.find(self.best.task.read(self._run(program), program))
        return self.best._replace(program=program, failure=failure) if failure else None

    def _run(self, program: JuliaProgram, probe: str = "") -> Outcome:
        candidate = program.candidate if probe else program.watched
        call = Call(candidate, trace.limit(self._cold), probe=probe)
        # The trial that follows is what says that time has run out.
        return (
            Outcome("", None, 0)
            if self._context.is_late()
            else self._context.ask(self._oracle, call)
        )
