"""Applies edits to a module, and drops whatever they leave unused."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial

from irreduce.core.program import Edit
from irreduce.languages.llvm.model import types
from irreduce.languages.llvm.model.draft import Draft, of_type
from irreduce.languages.llvm.model.edits import (
    Declare,
    Drop,
    DropParameter,
    Focus,
    Inline,
    Layer,
    Local,
    Narrow,
    Rename,
    ReturnVoid,
    Retype,
    Rewrite,
    Strip,
    Substitute,
)
from irreduce.languages.llvm.model.entity import Entity, Function, Kind
from irreduce.languages.llvm.model.header import Header, Variable
from irreduce.languages.llvm.model.instruction import Instruction, split_function_type
from irreduce.languages.llvm.model.lexer import (
    BLOCK_ADDRESS,
    fresh_names,
    nulled,
    outside_strings,
    substituted,
    without,
)
from irreduce.languages.llvm.model.liveness import live_entities
from irreduce.languages.llvm.model.signatures import Resigned, retyped
from irreduce.languages.llvm.model.splitting import Entities
from irreduce.languages.llvm.model.stripping import BARE_OF, stripped
from irreduce.languages.llvm.model.syntax import HOLE, Span, spliced

SPACE_BEFORE_COMMA = outside_strings(" (?=,)")


class Editor:
    """`entities` and `roots` are the module's. What no root needs is dropped at the end."""

    def __init__(
        self,
        entities: Mapping[str, Entity],
        roots: Iterable[str],
        prefers_parameters: bool,
        entry_points: Collection[str],
    ) -> None:
        self._before = entities
        self.entities: dict[str, Entity] = {}
        self.roots = set(roots)
        self.renames: dict[str, str] = {}
        self._prefers_parameters, self._entry_points = prefers_parameters, entry_points

    def apply(self, edits: Sequence[Edit]) -> None:
        layers = sorted({edit.layer for edit in of_type(edits, Strip)})
        self.roots -= {"!llvm.dbg.cu"} if set(layers) - {"variables"} else set()
        # Stripping alone need not read the nodes that go, which may be most of the input.
        is_only_stripped = all(isinstance(edit, Strip) for edit in edits) and layers
        edited = self._before if is_only_stripped else self._edited(edits)
        self.entities = live_entities(edited, self.roots, partial(_stripped, layers))
        self.roots &= self.entities.keys()

    def _edited(self, edits: Sequence[Edit]) -> dict[str, Entity]:
        before = self._before
        self.entities = dict(before.whole if isinstance(before, Entities) else before)
        dropped = {edit.key for edit in of_type(edits, Drop)}
        declared = {edit.key for edit in of_type(edits, Declare)} - dropped
        for drop in of_type(edits, Drop):
            self.roots.update(self._variables_of(drop.key) if drop.keeps_variables else ())
        self._remove(dropped, declared)
        self._declare_aliases()
        local: dict[str, list[Local]] = {}
        for edit in of_type(edits, Local):
            if edit.key in self.entities and edit.key not in declared:
                local.setdefault(edit.key, []).append(edit)
        called = self._used_by_code() if local or dropped else set()
        changes = ((key, self._edit(key, local[key], key in called)) for key in sorted(local))
        signatures = {key: change for key, change in changes if change}
        dropped = {key for key in dropped if key[0] == "@"}
        while signatures or dropped:  # Repairs can change a signature, or cost an alias.
            signatures, dropped = self._follow(signatures, dropped, called)
        for key in sorted(edit.key for edit in of_type(edits, Inline)):
            self._inline(key)
        self._mend_block_addresses()
        self._replace_text(edits)
        return self.entities

    def focus(self, edit: Focus) -> None:
        """Costs what it keeps: the other entities are never looked into."""

        def prepared(entity: Entity) -> Entity:
            if edit.callees == "declared" and entity.key not in edit.roots:
                entity = _declared(entity) if entity.kind is Kind.DEFINITION else entity
            return stripped(entity, edit.layer) if edit.layer else entity

        self.roots -= BARE_OF if edit.layer == "attachments" else set()
        self.roots.update(edit.roots)
        self.entities = live_entities(self._before, self.roots, prepared)
        if edit.callees == "kept":
            self.roots.update(k for k, e in self.entities.items() if e.kind is Kind.DEFINITION)
        self._declare_aliases()
        self._mend_block_addresses()
        self.roots &= self.entities.keys()

    def _variables_of(self, key: str) -> list[str]:
        found = map(self.entities.get, self.entities[key].references)
        return [entity.key for entity in found if entity and entity.kind is Kind.VARIABLE]

    def _remove(self, dropped: set[str], declared: set[str]) -> None:
        for key in dropped | declared:
            entity = self.entities.get(key)
            if not entity:
                continue
            if key in self.roots and key[0] == "@":  # Its callees may hold the failure.
                self.roots.update(
                    name
                    for name in entity.references - dropped - declared
                    if name in self.entities and self.entities[name].kind is Kind.DEFINITION
                )
            if key in dropped:
                del self.entities[key]
            else:
                self.entities[key] = _declared(entity)
        self.roots -= dropped | declared

    def _declare_aliases(self) -> None:
        """An alias or an ifunc needs a definition, so it follows one that becomes a declaration."""
        variables = (e for e in self.entities.values() if e.kind is Kind.VARIABLE)
        waiting = [e for e in variables if e.contains(" alias ") or e.contains(" ifunc ")]
        while stranded := [
            alias for alias in waiting if any(map(self._is_undefined, alias.references))
        ]:
            self.entities.update((alias.key, _declared(alias)) for alias in stranded)
            waiting = [alias for alias in waiting if alias not in stranded]

    def _is_undefined(self, key: str) -> bool:
        """Whether these edits took its definition away."""
        entity = self.entities.get(key)
        return bool(entity and entity.is_declaration and not self._before[key].is_declaration)

    def _used_by_code(self) -> set[str]:
        code = (entity for key, entity in self.entities.items() if key[0] == "@")
        return set(self._entry_points).union(*(entity.references for entity in code))

    def _draft(self, function: Entity, is_called: bool) -> Draft | None:
        body = function.body
        return (
            Draft(body, not is_called, self._prefers_parameters) if body and body.blocks else None
        )

    def _edit(self, key: str, edits: list[Local], is_called: bool) -> Resigned | None:
        entity = self.entities[key]
        if draft := self._draft(entity, is_called):
            draft.edit(edits, self._declare_callee)
            return self._finish(entity, draft)
        rewrites = [(edit.span, edit.new) for edit in of_type(edits, Rewrite)]
        text = spliced(entity.text, rewrites)
        if any(new == HOLE for _, new in rewrites) and entity.variable:
            text = _recounted(text)
        self.entities[key] = entity = entity.rewritten(text)
        old = new = entity.header
        if not old or not new:
            return None
        dropped = {edit.index for edit in of_type(edits, DropParameter)}
        kept = tuple(p for i, p in enumerate(old.parameters) if i not in dropped)
        new = new._replace(parameters=kept)
        new = new.returning("void") if of_type(edits, ReturnVoid) else new
        self.entities[key] = entity.rewritten(str(new))
        return _resigned(old, new, dropped)

    def _finish(self, function: Entity, draft: Draft) -> Resigned | None:
        assert isinstance(function, Function) and function.body
        body = draft.finish()
        self.entities[function.key] = function.with_body(body)
        return _resigned(function.body.header, body.header, draft.dropped_parameters)

    def _follow(
        self, signatures: dict[str, Resigned], dropped: set[str], called: set[str]
    ) -> tuple[dict[str, Resigned], set[str]]:
        changed, lost = {}, set()
        affected = dropped | signatures.keys()
        for key, entity in list(self.entities.items()):
            is_recursive = key in signatures and entity.text.count(key) > 1
            if entity.references.isdisjoint(affected) and not is_recursive:
                continue
            if draft := self._draft(entity, key in called or is_recursive):
                draft.follow(signatures, dropped)
                if change := self._finish(entity, draft):
                    changed[key] = change
            elif (
                entity.variable and not entity.variable.initializer and dropped & entity.references
            ):
                lost.add(key)
                del self.entities[key]
            elif entity.kind is Kind.NODE:  # Liveness decides what becomes of dropped names here.
                self.entities[key] = entity.rewritten(retyped(entity.text, signatures))
            else:
                text = retyped(_without_members(entity, dropped), signatures)
                self.entities[key] = entity.rewritten(nulled(text, dropped))
        return changed, lost

    def _declare_callee(self, call: Instruction) -> str:
        assert call.call
        name = fresh_names(set(self.entities))("@callee")
        returned, parameters = split_function_type(call.call.callee.type)
        if parameters is None:
            parameters = [operand.type for operand in call.operands[: len(call.call.arguments)]]
        text = f"declare {returned} {name}({', '.join(parameters)})"
        self.entities[name] = Entity(Kind.DECLARATION, name, 0, text)
        return name

    def _inline(self, key: str) -> None:
        callee = self.entities[key].body if key in self.entities else None
        if not callee:
            return
        for entity in list(self.entities.values()):
            if key in entity.references and (draft := self._draft(entity, is_called=True)):
                draft.inline(callee)
                self._finish(entity, draft)
        self.roots.discard(key)

    def _mend_block_addresses(self) -> None:
        def mended(found: re.Match[str]) -> str:
            function = self.entities.get(found[1])
            if not isinstance(function, Function):
                return "null"
            if (
                function is self._before.get(found[1])
                or not function.is_parsed
                or not function.body
            ):
                return found[0]
            body = function.body
            label = found[2] if found[2] in body.names else body.renamed.get(found[2])
            is_there = any(block.label == label for block in body.blocks[1:])
            return f"blockaddress({found[1]}, {label})" if is_there else "null"

        for key, entity in list(self.entities.items()):
            if entity.contains("blockaddress"):
                self.entities[key] = entity.mapped(partial(BLOCK_ADDRESS.sub, mended))

    def _replace_text(self, edits: Sequence[Edit]) -> None:
        renames = (pair for edit in of_type(edits, Rename) for pair in edit.names)
        self.renames = {old: new for old, new in renames if old in self.entities}
        texts = {edit.key: edit.text for edit in of_type(edits, Substitute)}
        groups = (e for e in self.entities.values() if e.kind is Kind.ATTRIBUTES)
        texts |= {group.key: "" for group in groups if group.text.endswith("{ }")}
        for key in sorted(texts):  # One type's members may be going too.
            texts = {k: substituted(text, {key: texts[key]}) for k, text in texts.items()}
        self.roots.update(text for key, text in texts.items() if key in self.roots)
        changes: list[Callable[[str], str]] = []
        if narrowings := of_type(edits, Narrow):
            changes.append(partial(types.narrowed, narrowings))
        for edit in sorted(of_type(edits, Retype), key=lambda edit: (-len(edit.old), edit.old)):
            changes.append(partial(types.retyped, edit))
        changes += [partial(substituted, names=names) for names in (texts, self.renames) if names]
        changes += [partial(without, SPACE_BEFORE_COMMA)] if "" in texts.values() else []
        for key in texts:
            self.entities.pop(key, None)
        for change in changes:
            self.entities = {key: entity.mapped(change) for key, entity in self.entities.items()}
        if self.renames:
            self.entities = {
                self.renames.get(key, key): entity.keyed(self.renames.get(key, key))
                for key, entity in self.entities.items()
            }
            self.roots = {self.renames.get(key, key) for key in self.roots}


def _stripped(layers: list[Layer], entity: Entity) -> Entity:
    for layer in layers:
        entity = stripped(entity, layer)
    return entity


def _declared(entity: Entity) -> Entity:
    if entity.header:
        return Entity(Kind.DECLARATION, entity.key, entity.line, str(entity.header.declaration()))
    return entity.rewritten(entity.variable.declaration()) if entity.variable else entity


def _resigned(old: Header, new: Header, dropped: set[int]) -> Resigned | None:
    return (
        Resigned(old, new, dropped) if dropped or old.function_type != new.function_type else None
    )


def _recounted(text: str) -> str:
    variable = Variable.parse(text)
    return variable.recounted() if variable else text


def _without_members(entity: Entity, dropped: set[str]) -> str:
    """Members of `llvm.used` and its kin cannot be null, so they go."""
    if not entity.key.startswith("@llvm.") or not entity.variable:
        return entity.text
    text = entity.text
    members = [(Span(a, b), text[a:b]) for a, b in entity.variable.members()]
    gone = [(span, HOLE) for span, member in members if nulled(member, dropped) != member]
    return _recounted(spliced(text, gone)) if gone else text
