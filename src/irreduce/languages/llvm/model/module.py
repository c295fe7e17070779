"""A module, as a program to reduce."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

from irreduce.core.candidate import Candidate
from irreduce.core.explanation import Sentence
from irreduce.core.program import Edit, Origin, Program, SortKey
from irreduce.languages.llvm.model import complexity
from irreduce.languages.llvm.model.as_written import as_written
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.draft import of_type
from irreduce.languages.llvm.model.editor import Editor
from irreduce.languages.llvm.model.edits import Become, Focus, taken_apart
from irreduce.languages.llvm.model.entity import Entity, Function, Kind
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import ENCODING, decoded, substituted, unquoted
from irreduce.languages.llvm.model.liveness import MODULE_WIDE, initial_roots
from irreduce.languages.llvm.model.splitting import Entities
from irreduce.languages.llvm.model.types import Layouts

DEBUG_FLAG = '"Debug Info Version"'
_PARAGRAPHS = {Kind.NAMED_METADATA: Kind.NODE}


@dataclass(eq=False)
class Module(Program):
    """Make one with `Module.read`."""

    name: str
    """Of the candidate's file."""
    source: bytes | None
    """The input, for the module that is still exactly that."""
    is_broken: bool = False
    """The failure is the verifier's. Otherwise removed values become parameters rather than
    zeros, which an optimiser would fold away."""
    edited: Mapping[str, Entity] = field(default_factory=dict)
    edited_roots: frozenset[str] = frozenset()
    original_names: Mapping[str, str] = field(default_factory=dict)
    """By key, for the entities that have been renamed."""
    may_run: bool = True
    """False where the check only reads or compiles it, so that `main` is a function like others."""
    is_as_written: bool = False
    """Numbers and labels matter to the check. A number that is too low always does."""
    remarks: tuple[Sentence, ...] = ()
    """What a report should say of where the module comes from."""

    @classmethod
    def read(cls, name: str, data: bytes, is_broken: bool = False) -> "Module":
        return cls(name, data, is_broken)

    def with_source(self, data: bytes) -> "Module":
        """What a tool has made of it."""
        return Module(self.name, data, original_names=self.original_names)

    @cached_property
    def entities(self) -> Mapping[str, Entity]:
        return self.edited if self.source is None else Entities(self.text)

    @property
    def _outline(self) -> Mapping[str, Entity]:
        """The entities, for a caller that has no use for the metadata nodes."""
        return self.entities.outline if isinstance(self.entities, Entities) else self.entities

    @property
    def has_metadata(self) -> bool:
        return any(entity.kind is Kind.NODE for entity in self._outline.values())

    @cached_property
    def roots(self) -> frozenset[str]:
        """What stays until an edit removes it. The rest stays while a root needs it."""
        return self.edited_roots if self.source is None else initial_roots(self._outline)

    @cached_property
    def functions(self) -> list[Function]:
        """Those with a body."""
        return [entity for entity in self._outline.values() if isinstance(entity, Function)]

    def of_kind(self, *kinds: Kind) -> Iterator[Entity]:
        entities = self.entities if Kind.NODE in kinds else self._outline
        return (entity for entity in entities.values() if entity.kind in kinds)

    @property
    def entry_points(self) -> Collection[str]:
        """The functions whose signatures someone outside the module relies on."""
        return ("@main",) if self.may_run else ()

    @cached_property
    def named_types(self) -> dict[str, str]:
        """Their definitions, by key."""
        return {e.key: e.text.partition(" type ")[2] for e in self.of_kind(Kind.TYPE)}

    @cached_property
    def layouts(self) -> Layouts:
        return Layouts(self.named_types)

    def mentions(self, key: str) -> Iterator[tuple[str, Instruction]]:
        """Each instruction that names a global, with its function's key."""
        for function in self.functions:
            if (key in function.references or key == function.key) and function.body:
                likely = (i for i in function.body.instructions() if key in i.text)
                yield from ((function.key, i) for i in likely if key in i.symbols)

    def bodies(self) -> Iterator[tuple[str, Body]]:
        """Each function's key and body, callers first where functions live only while called."""
        keys = [f.key for f in self.functions if f.key in self.roots]
        listed = set(keys)
        for key in keys if len(keys) < len(self.functions) else ():
            found = sorted(k for k in self.entities[key].references - listed if k[0] == "@")
            keys += (k for k in found if k in self.entities)
            listed.update(found)
        for key in (*keys, *(f.key for f in self.functions if f.key not in listed)):
            if (body := self.entities[key].body) and body.blocks:
                yield key, body

    @cached_property
    def text(self) -> str:
        return self._edited_text() if self.source is None else self.source.decode(ENCODING)

    def _edited_text(self) -> str:
        entities = list(self.edited.values())
        parts = [self.printed(entity) for entity in entities[:1]]
        for above, entity in pairwise(entities):
            same = _PARAGRAPHS.get(above.kind, above.kind) is _PARAGRAPHS.get(
                entity.kind, entity.kind
            )
            parts.append("\n" if same and entity.kind is not Kind.DEFINITION else "\n\n")
            parts.append(self.printed(entity))
        return self.without_gaps("".join([*parts, "\n"]))

    def without_gaps(self, text: str) -> str:
        """LLVM wants the numbers of unnamed globals to count up from zero."""
        numbered = (key for key in self.edited if key[0] == "@" and key[1:].isdigit())
        gapless = {key: f"@{i}" for i, key in enumerate(numbered) if key != f"@{i}"}
        return substituted(text, gapless) if gapless else text

    def reprinted(self) -> "Module":
        """The same module, with each function laid out as it is after an edit."""
        entities = {key: e for key, e in self.entities.items() if e.kind is not Kind.COMMENT}
        entities |= {f.key: f.with_body(f.body) for f in self.functions if f.body}
        return replace(self, source=None, edited=entities, edited_roots=self.roots)

    def printed(self, entity: Entity) -> str:
        body = entity.body if entity.is_parsed else None
        if body and (self.is_as_written or any(skew < 0 for skew in body.skews.values())):
            return as_written(body)
        return entity.text

    @cached_property
    def candidate(self) -> Candidate:
        data = self.text.encode(ENCODING) if self.source is None else self.source
        return Candidate({self.name: data}, self.name)

    def apply(self, edits: Sequence[Edit]) -> "Module | None":
        for edit in sorted(of_type(edits, Become), key=lambda edit: repr(edit.target)):
            made = edit.module()
            assert isinstance(made, Module)
            return made
        edits = taken_apart(edits)
        if focus := of_type(edits, Focus):
            wide = (entity.key for entity in self.of_kind(*MODULE_WIDE))
            editor = Editor(self.entities, wide, not self.is_broken, self.entry_points)
            editor.focus(min(focus, key=repr))
        else:
            editor = Editor(self.entities, self.roots, not self.is_broken, self.entry_points)
            editor.apply(edits)
        names = {k: v for k, v in self.original_names.items() if k not in editor.renames}
        names |= {new: self.original_names.get(old, old) for old, new in editor.renames.items()}
        module = replace(
            self,
            source=None,
            edited=editor.entities,
            edited_roots=frozenset(editor.roots),
            original_names=names,
        )
        # Stock tools strip debug info that lacks the flag, and with it any failure that needs it.
        lost_flag = (
            "!DI" in module.text and DEBUG_FLAG not in module.text and DEBUG_FLAG in self.text
        )
        return None if lost_flag else module

    @cached_property
    def sort_key(self) -> SortKey:
        size = len(self.text)
        return complexity.sort_key(self.functions, self.entities, size, self.roots)

    @cached_property
    def _identities(self) -> dict[str, str]:
        keys = (key for key in self._outline if key[0] == "@" and not key.startswith("@llvm."))
        named = (key for key in keys if not key[1:].isdigit())  # A number in a message is no name.
        return {plain_name(key): plain_name(self.original_names.get(key, key)) for key in named}

    def identities(self) -> Mapping[str, str]:
        return self._identities

    def origin(self) -> Origin:
        lines = {e.line for e in self.entities.values() if e.kind is not Kind.COMMENT}
        for _, body in self.bodies():
            lines.update(block.line for block in body.blocks[1:])
            lines.update(instruction.line for instruction in body.instructions())
        keys = (self.original_names.get(f.key, f.key) for f in self.functions)
        return Origin(tuple(map(plain_name, keys)), {self.name: tuple(sorted(lines - {0}))})


def plain_name(key: str) -> str:
    """A name as messages give it."""
    return decoded(unquoted(key[1:]))
