"""What a program's output does not depend on.

This is aggressive dead code elimination over the whole program. A store counts only once something
that counts reads its object, a branch only if it decides whether something that counts is run, and
a call only if its callee has such an effect. So when one `printf` goes, the loops and arrays behind
it go in the same candidate.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from weakref import WeakKeyDictionary

import networkx

from irreduce.languages.llvm.executed import memory
from irreduce.languages.llvm.executed.loops import graph_of
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.edits import Cut, DeleteAll, Local
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.instruction import PADS, Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import is_pointer

Site = tuple[str, int]
"""A function's key, and the id of one of its instructions."""
EXIT = "exit"
EFFECTS = frozenset({"store", "atomicrmw", "cmpxchg", "fence", "va_arg", "invoke", "callbr", *PADS})


class _Facts:
    """Of one function, which most candidates share."""

    def __init__(self, body: Body) -> None:
        self.needs: dict[Instruction, list[Instruction]] = {}
        self.reads: dict[Instruction, set[str]] = {}
        self.writes: dict[Instruction, set[str]] = {}
        self.effects: list[Instruction] = []
        self.calls: list[Instruction] = []
        self.ends: list[Instruction] = []
        """The terminators that stay, whatever else does."""
        reverse = graph_of(body).reverse()
        reverse.add_edges_from((EXIT, b.label) for b in body.blocks if not b.successors)
        reverse.add_node(EXIT)
        self.to_exit = networkx.single_source_shortest_path_length(reverse, EXIT)
        deciders = networkx.dominance_frontiers(reverse, EXIT) if len(body.blocks) > 1 else {}
        last = {block.label: block.instructions[-1] for block in body.blocks if block.instructions}
        for block in body.blocks:
            branches = [last[label] for label in deciders.get(block.label, ())]
            for i in (i for i in block.instructions if not i.is_debug):
                used = (body.definitions[name] for name in i.symbols if name in body.definitions)
                edges = (last[entry.label] for entry in i.incoming if entry.label in last)
                self.needs[i] = [*used, *edges, *branches]
                self._classify(body, i)
            ways = block.successors
            is_branch = ways and last[block.label].opcode in ("br", "switch")
            if not (is_branch and all(way in self.to_exit for way in ways)):
                self.ends += block.instructions[-1:]

    def _classify(self, body: Body, i: Instruction) -> None:
        address = memory.written(i)
        if i.opcode not in memory.DERIVES and i.opcode != "icmp":
            used = (
                o for o in i.operands if o != address and (is_pointer(o.type) or "@" in o.value)
            )
            self.reads[i] = {name for o in used for name in memory.objects(body, o.value)}
        if address:
            self.writes[i] = memory.objects(body, address.value)
        elif i.opcode in EFFECTS or i.text.startswith(("load volatile", "load atomic")):
            self.effects.append(i)
        elif i.opcode == "call" and not memory.is_allocation(i):
            self.calls.append(i)


_facts: WeakKeyDictionary[Body, _Facts] = WeakKeyDictionary()


def _is_arithmetic(call: Instruction) -> bool:
    is_intrinsic = call.name and (call.callee or "").startswith("@llvm.")
    return bool(is_intrinsic) and not any(is_pointer(operand.type) for operand in call.operands)


class Slice:
    def __init__(self, module: Module, kept: Collection[Site] = ()) -> None:
        """`kept` counts, though nothing may depend on it."""
        self._module, self._bodies = module, dict(module.bodies())
        self._facts = {
            key: _facts.get(body) or _facts.setdefault(body, _Facts(body))
            for key, body in self._bodies.items()
        }
        self._live: set[tuple[str, Instruction]] = set()
        self._waiting: list[tuple[str, Instruction]] = []
        self._writers: dict[tuple[str, str], list[tuple[str, Instruction]]] = {}
        self._callers: dict[str, list[tuple[str, Instruction]]] = {}
        self._read: set[tuple[str, str]] = set()
        effects = [site for key in self._facts for site in self._sorted_out(key)]
        for key, instruction in effects:
            self._mark_effect(key, instruction)
        for key, facts in self._facts.items():
            self._waiting += ((key, i) for i in facts.needs if (key, i.id) in kept)
            self._waiting += ((key, end) for end in facts.ends)
        # Code in another file may read any variable, unless this one has the `main`.
        for entity in module.of_kind(Kind.VARIABLE):
            if entity.is_declaration or entity.key in module.roots or "@main" not in self._bodies:
                self._mark_read("", entity.key)
        self._mark_read("", memory.UNKNOWN)
        while self._waiting:
            self._mark(*self._waiting.pop())

    @cached_property
    def dead(self) -> frozenset[Site]:
        every = ((key, i) for key, facts in self._facts.items() for i in facts.needs)
        unneeded = (site for site in every if site not in self._live)
        return frozenset((key, i.id) for key, i in unneeded if not i.is_terminator or i.condition)

    def edits(self) -> Iterator[tuple[str, list[Local]]]:
        """For each function that has dead code, those that remove it."""
        for key in dict.fromkeys(key for key, _ in sorted(self.dead)):
            body, to_exit = self._bodies[key], self._facts[key].to_exit
            ids = tuple(i.id for i in body.instructions() if (key, i.id) in self.dead)
            edits: list[Local] = [DeleteAll(None, key, ids, with_blocks=False)]
            for block in body.blocks:
                if (key, block.instructions[-1].id) in self.dead:
                    ways = range(len(block.successors))
                    out = min(ways, key=[to_exit[label] for label in block.successors].__getitem__)
                    edits.append(Cut(None, key, block.id, tuple(w for w in ways if w != out), True))
            yield key, edits

    def _sorted_out(self, key: str) -> Iterator[tuple[str, Instruction]]:
        """Files the function's writes and calls, and yields what always counts."""
        facts = self._facts[key]
        for writer, names in facts.writes.items():
            for name in names:
                self._writers.setdefault(_object(key, name), []).append((key, writer))
        for call in facts.calls:
            if call.callee in self._bodies:
                self._callers.setdefault(call.callee or "", []).append((key, call))
            elif not _is_arithmetic(call):
                yield key, call
        yield from ((key, effect) for effect in facts.effects)

    def _mark(self, key: str, instruction: Instruction) -> None:
        if (key, instruction) not in self._live:
            self._live.add((key, instruction))
            facts = self._facts[key]
            self._waiting += ((key, needed) for needed in facts.needs.get(instruction, ()))
            for name in facts.reads.get(instruction, ()):
                self._mark_read(key, name)

    def _mark_effect(self, key: str, instruction: Instruction) -> None:
        sites = [(key, instruction)]
        for function, _ in sites:
            sites += self._callers.pop(function, ())
        self._waiting += sites

    def _mark_read(self, key: str, name: str) -> None:
        objects = [_object(key, name)]
        for owner, name in (new for new in objects if new not in self._read):
            self._read.add((owner, name))
            for site in self._writers.get((owner, name), ()):
                if owner:
                    self._waiting.append(site)
                else:
                    self._mark_effect(*site)
            entity = self._module.entities.get(name) if not owner else None
            if entity and entity.kind is Kind.VARIABLE:
                objects += (("", other) for other in entity.references if other[0] == "@")


def _object(key: str, name: str) -> tuple[str, str]:
    return key if name.startswith("%") else "", name
