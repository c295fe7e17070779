"""A module that is run, as a program to reduce."""

import copy
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from irreduce.core.program import Ask, Edit, SortKey
from irreduce.languages.llvm.executed.folding import Rebuild, foldings
from irreduce.languages.llvm.executed.hazards import Hazard, hazards
from irreduce.languages.llvm.executed.instrumenting import with_named_blocks
from irreduce.languages.llvm.executed.loops import counters
from irreduce.languages.llvm.executed.memory import Offsets
from irreduce.languages.llvm.executed.slicing import Slice
from irreduce.languages.llvm.executed.trace import Seen, Trace, Tracer
from irreduce.languages.llvm.model import complexity
from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.draft import of_type
from irreduce.languages.llvm.model.edits import (
    Focus,
    Inline,
    Local,
    Rename,
    Strip,
    Together,
    taken_apart,
)
from irreduce.languages.llvm.model.entity import Entity, Function, Kind
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.module import Module

# Each round of folding can open another, but seldom for long.
MOST_ROUNDS = 12
_foldings: WeakKeyDictionary[Body, list[Local]] = WeakKeyDictionary()
_hazards: WeakKeyDictionary[Body, frozenset[Hazard]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Harmless(Together):
    """Edits that change nothing of what the program does, so any hazard was there before."""


@dataclass(frozen=True)
class Define(Edit):
    """Add a global variable, for another edit to use."""

    key: str
    text: str


@dataclass(eq=False)
class ExecutedModule(Module):
    called_from_outside: frozenset[str] = frozenset()
    tracer: Tracer | None = None
    trace: Trace | None = None
    """Of this very module, once a pass has asked for it."""

    @property
    def entry_points(self) -> Collection[str]:
        return self.called_from_outside

    def with_source(self, data: bytes) -> "ExecutedModule":
        return replace(self, source=data, edited={}, trace=None)

    @cached_property
    def slice(self) -> Slice:
        return Slice(self)

    @cached_property
    def offsets(self) -> Offsets:
        return Offsets(self.named_types)

    @cached_property
    def sort_key(self) -> SortKey:
        """Of two that are equally long, the one whose loops make fewer trips is simpler."""
        *size, blemishes, magnitude, roots, length = complexity.sort_key(
            self.functions, self.entities, len(self.text), self.roots
        )
        return (*size, complexity.Deferred(self._trips), blemishes, magnitude, roots, length)

    def _trips(self) -> int:
        found = (counter for _, body in self.bodies() for counter in counters(body))
        return sum(abs(int(c.bound.value) - int(c.start.value if c.start else 0)) for c in found)

    def foldings(self) -> Iterator[Local]:
        for key, body in self.bodies():
            if body not in _foldings:
                _foldings[body] = foldings(key, body, self.offsets)
            yield from _foldings[body]

    def seen(self, key: str, part: Block | Instruction) -> Seen | None:
        return self.trace.seen.get((key, part.id)) if self.trace else None

    def traced(self, ask: Ask) -> "ExecutedModule":
        if self.trace is not None or not self.tracer:
            return self
        twin = copy.copy(self)  # With all that is cached.
        twin.trace = self.tracer.run(self, ask)
        return twin

    def apply(self, edits: Sequence[Edit]) -> "ExecutedModule | None":
        """Also removes and folds what these edits have left dead or constant.

        What was so before stays, since the compiler's fault may depend on it.
        """
        module = self._edited(edits)
        if not module or any(isinstance(edit, Focus | Strip | Rename) for edit in edits):
            return module
        module = module._settled(self)
        is_harmless = all(isinstance(edit, Harmless | Inline) for edit in edits)
        return module if is_harmless or not module._adds_a_hazard(self) else None

    def _edited(self, edits: Sequence[Edit]) -> "ExecutedModule | None":
        edits = taken_apart(edits)
        module = self
        rebuilds, variables = of_type(edits, Rebuild), of_type(edits, Define)
        if rebuilds or variables:
            named = with_named_blocks(self)
            entities = dict(named.reprinted().entities if named.source else named.entities)
            entities |= {e.key: Entity(Kind.VARIABLE, e.key, 0, e.text) for e in variables}
            for edit in rebuilds:
                if isinstance(function := entities[edit.key], Function) and function.body:
                    entities[edit.key] = function.with_body(edit.change(function.body))
            module = replace(self, source=None, edited=entities, edited_roots=self.roots)
        made = Module.apply(
            module, [edit for edit in edits if not isinstance(edit, Rebuild | Define)]
        )
        assert made is None or isinstance(made, ExecutedModule)
        if made:
            made.trace = None
        return made

    def _settled(self, before: "ExecutedModule") -> "ExecutedModule":
        module, old = self, set[Hashable](edit.target for edit in before.foldings())
        for _ in range(MOST_ROUNDS):
            dead = Slice(module, kept=before.slice.dead).edits()
            edits = [edit for _, some in dead for edit in some]
            edits = edits or [e for e in module.foldings() if e.target not in old]
            if not (edits and (made := module._edited(edits))):
                break
            module = made
        return module

    def _adds_a_hazard(self, before: "ExecutedModule") -> bool:
        for key, body in self.bodies():
            was = before.entities[key].body if key in before.entities else None
            if was and was is not body and not self._hazards(body) <= before._hazards(was):
                return True
        return False

    def _hazards(self, body: Body) -> frozenset[Hazard]:
        if body not in _hazards:
            _hazards[body] = frozenset(hazards(body, self.offsets))
        return _hazards[body]
