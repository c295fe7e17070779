"""Why a reduced module fails, and which source lines its instructions came from."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice, pairwise

from irreduce.core.explanation import (
    KEPT,
    REPORTED,
    Edge,
    Explanation,
    Graph,
    Node,
    Role,
    Sentence,
    Site,
    Statement,
)
from irreduce.core.failure import Failure
from irreduce.failures import verifier, verifier_meanings
from irreduce.languages.llvm.explanation import faults, ill_typed
from irreduce.languages.llvm.explanation.faults import Mismatch, Undominated
from irreduce.languages.llvm.explanation.ill_typed import Flaw
from irreduce.languages.llvm.explanation.provenance import Provenance
from irreduce.languages.llvm.model import hinted
from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import decoded, substituted
from irreduce.languages.llvm.model.module import Module

DOMINANCE = re.compile("does not dominate all uses")
PHI_ENTRIES = re.compile("PHI node entries do not match|PHINode should have one entry")
# A result that was stopped early can be large, and is then explained only in part.
MOST_SUSPECTS, MOST_BLOCKS, MOST_INSTRUCTIONS, MOST_STEPS, MOST_MISMATCHES = 3, 40, 200, 12, 4
EDGE_LABELS = {"br": ("true", "false"), "invoke": ("normal", "unwind"), "switch": ("default",)}

DEFINITION = Role("definition", "cause", "The definition comes from", "definition")
USE = Role("use", "fault", "The use comes from", "use")
PHI = Role("phi", "fault", "The phi comes from", "phi")
PATH = Role("path that avoids the definition", "path")
UNLISTED = Role("edge that the phi does not match", "mismatch")
MISSING = Role("entry without an edge", "missing")

Roles = Mapping[Instruction, Role]
EdgeRoles = Mapping[tuple[str, str], Role]


def explain(module: Module, failure: Failure, original: Module | None) -> Explanation:
    """`failure` is as `module` shows it. Its instructions' lines must be those of `original`."""
    provenance = Provenance(original) if original else None
    keys = [*hinted.suspects(module, failure.hints), *(f.key for f in module.functions)]
    bodies = (module.entities[key].body for key in islice(dict.fromkeys(keys), MOST_SUSPECTS))
    suspects = [_Function(module, body, failure) for body in bodies if body and body.blocks]
    for function in suspects:
        body, quoted = function.body, function.quoted
        if DOMINANCE.search(failure.message):
            for fault in faults.undominated(body, quoted):
                return _dominance(function, fault, provenance)
        if PHI_ENTRIES.search(failure.message):
            for mismatch in faults.mismatched(body, quoted):
                return _mismatch(function, mismatch, provenance)
        if failure.kind == "parse":
            for flaw in ill_typed.flaws(module, body, failure.message):
                return _flaw(function, flaw, provenance)
    roles = {i: REPORTED for f in suspects for i in f.body.instructions() if i in f.quoted}
    graphs = filter(None, (function.graph({}, {}) for function in suspects))
    found = Explanation(graph=next(graphs, None), sites=_sites(module, roles, provenance))
    # A pass's fault is not in the module, and neither is one of control flow that was not found.
    is_own = module.is_broken or verifier.is_of_the_input(failure)
    is_own &= not (DOMINANCE.search(failure.message) or PHI_ENTRIES.search(failure.message))
    meaning = is_own and failure.kind == "verifier" and verifier_meanings.meaning(failure.message)
    if not (meaning or (failure.kind == "parse" and "type" in failure.message)):
        return found
    placed = ((f, b, i) for f in suspects for b in f.body.blocks for i in b.instructions)
    for function, block, instruction in [place for place in placed if place[2] in roles][-1:]:
        blamed = _flaw(function, Flaw(instruction, block, "is at fault"), provenance)
        found = replace(found, why=blamed.why, why_in_input=blamed.why_in_input)
    return replace(found, why=(Sentence(meaning), *found.why)) if meaning else found


class _Function:
    """A body of the result, spelled as the result's text spells it."""

    def __init__(self, module: Module, body: Body, failure: Failure) -> None:
        self.module, self.body = module, body
        self.quoted = hinted.quoted(module, body, failure.hints)
        entity = module.entities.get(body.header.name)
        is_printed = not entity or entity.is_parsed
        self._names = {} if is_printed else {new: old for old, new in body.renamed.items()}
        entry = self.spell(body.blocks[0].label)[1:]
        self._has_entry_label = f"\n{entry}:" in decoded(entity.text if entity else body.text)

    def spell(self, text: str) -> str:
        return decoded(substituted(text, self._names))

    def label(self, label: str) -> str:
        is_unnamed = label == self.body.blocks[0].label and not self._has_entry_label
        return "entry" if is_unnamed else self.spell(label)

    def path(self, labels: tuple[str, ...]) -> str:
        names, half = list(map(self.label, labels)), MOST_STEPS // 2
        return " → ".join(
            [*names[:half], "…", *names[-half:]] if names[MOST_STEPS + 1 :] else names
        )

    def graph(self, roles: Roles, edge_roles: EdgeRoles) -> Graph | None:
        blocks = self.body.blocks
        if not 1 < len(blocks) <= MOST_BLOCKS:
            return None
        nodes = (
            Node(
                self.label(block.label),
                tuple(Statement(self.spell(str(i)), roles.get(i)) for i in block.instructions),
            )
            for block in blocks
        )
        labels = {(b.label, to): text for b in blocks for to, text in _edge_labels(b).items()}
        index = {block.label: i for i, block in enumerate(blocks)}
        edges = (
            Edge(index[a], index[b], labels.get((a, b), ""), edge_roles.get((a, b)))
            for a, b in {**labels, **edge_roles}
            if a in index and b in index
        )
        return Graph(self.spell(self.body.header.name), tuple(nodes), tuple(edges))


def _dominance(function: _Function, fault: Undominated, past: Provenance | None) -> Explanation:
    value, path = function.spell(fault.definition.name or ""), function.path(fault.path)
    home, site = function.label(fault.home.label), function.label(fault.site.label)
    used = "used by a phi in" if fault.use.opcode == "phi" else "used in"
    if fault.home is fault.site and fault.use.opcode != "phi":
        why = Sentence("{} is used in {} before that block defines it.", (value, site))
    elif fault.definition.opcode == "invoke":
        why = Sentence(
            "{} is defined by an invoke in {}, so it exists only on that invoke's normal edge. "
            f"It is {used} {{}}, which the path {{}} reaches without taking that edge.",
            (value, home, site, path),
        )
    else:
        why = Sentence(
            f"{{}} is defined in {{}} and {used} {{}}, "
            "but the path {} reaches the use without passing the definition.",
            (value, home, site, path),
        )
    roles = {fault.definition: DEFINITION, fault.use: USE}
    return Explanation(
        why=(why,),
        graph=function.graph(roles, dict.fromkeys(pairwise(fault.path), PATH)),
        why_in_input=tuple(_in_input(roles, past)),
        sites=_sites(function.module, roles, past),
    )


def _mismatch(function: _Function, fault: Mismatch, past: Provenance | None) -> Explanation:
    phi, site = function.spell(fault.phi.name or ""), fault.site.label
    why, edge_roles = [], {}
    for label in fault.entries | fault.edges:
        entries, edges = fault.entries[label], fault.edges[label]
        if entries != edges:
            edge_roles[label, site] = UNLISTED if edges else MISSING
            lead = f"The phi {{}} has {_counted(entries, 'entry', 'entries')} for {{}}"
            fact = f"which has {_counted(edges, 'edge', 'edges')} to {{}}"
            quotes = (phi, function.label(label), function.label(site))
            why.append(Sentence(f"{lead}, {fact}.", quotes))
    roles = {fault.phi: PHI}
    return Explanation(
        why=tuple(why[:MOST_MISMATCHES]),
        graph=function.graph(roles, edge_roles),
        why_in_input=tuple(_in_input(roles, past)),
        sites=_sites(function.module, roles, past),
    )


def _flaw(function: _Function, flaw: Flaw, past: Provenance | None) -> Explanation:
    i, name = flaw.instruction, function.spell(function.body.header.name)
    subject = f"The {i.opcode.lstrip('#')} in block" if i else "The block"
    quotes = (function.label(flaw.block.label), name, *map(function.spell, flaw.quotes))
    roles = {i: REPORTED} if i else {}
    return Explanation(
        why=(Sentence(f"{subject} {{}} of {{}} {flaw.template}.", quotes),),
        graph=function.graph({}, {}),
        why_in_input=tuple(_in_input(roles, past)),
        sites=_sites(function.module, roles, past),
    )


def _in_input(roles: Roles, past: Provenance | None) -> Iterator[Sentence]:
    for instruction, role in roles.items():
        if past and instruction.line:
            name, block = past.name(instruction), past.block(instruction)
            noun = instruction.opcode.lstrip("#") if role is REPORTED else role
            subject = f"In the input, the {noun} is {'{}, ' if name else ''}"
            place = "block {}" if block else "the entry block"
            function = past.function(instruction) if role is REPORTED else None
            quotes = tuple(map(decoded, filter(None, (name, block, function))))
            yield Sentence(f"{subject}in {place}{' of {}' if function else ''}", quotes)


def _sites(module: Module, roles: Roles, past: Provenance | None) -> tuple[Site, ...]:
    if not past:
        return ()
    every = (i for _, body in module.bodies() for i in body.instructions() if i not in roles)
    kept = list(islice(every, MOST_INSTRUCTIONS))
    # Branches and returns are mostly what is left of the way to the failure, or stand in the place
    # of another terminator.
    others = [i for i in kept if i.opcode not in ("br", "ret")] or kept
    listed: Iterable[tuple[Instruction, Role]] = [*roles.items(), *((i, KEPT) for i in others)]
    return tuple(Site(role, frames) for i, role in listed if (frames := past.frames(i)))


def _edge_labels(block: Block) -> dict[str, str]:
    successors = block.successors
    words = EDGE_LABELS.get(block.instructions[-1].opcode, ()) if len(successors) > 1 else ()
    named = list(zip(successors, words, strict=False))
    return {to: ", ".join(word for label, word in named if label == to) for to in successors}


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {many}" if count > 1 else f"{'one' if count else 'no'} {one}"
