"""A .mir file, as a program to reduce."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from irreduce.core.candidate import Candidate
from irreduce.core.program import Edit, Origin, Program, SortKey
from irreduce.languages.llvm.model.draft import of_type
from irreduce.languages.llvm.model.edits import Declare
from irreduce.languages.llvm.model.lexer import ENCODING, decoded
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.mir.model import editor, ir_section, numbering, reading
from irreduce.languages.mir.model.edits import (
    ChangeIr,
    DropFunction,
    DropIr,
    InIr,
    Local,
    Rename,
    Together,
)
from irreduce.languages.mir.model.function import Function


@dataclass(eq=False)
class MirFile(Program):
    """Make one with `MirFile.read`."""

    name: str
    ir: Module | None
    functions: tuple[Function, ...]
    source: bytes | None = None
    """The input, for the file that is still exactly that."""
    needs_triple: bool = False
    """The command names no target. Without the triple, it would compile for this machine."""

    @classmethod
    def read(cls, name: str, text: bytes) -> "MirFile":
        ir, functions = reading.read(text.decode(ENCODING))
        module = None if ir is None else Module(name, ir.encode(ENCODING), may_run=False)
        return cls(name, module, functions, text)

    @cached_property
    def text(self) -> str:
        parts = [function.text for function in self.functions]
        if self.ir:
            parts.insert(0, "--- |\n" + textwrap.indent(self.ir.text.strip(), "  ") + "\n")
        return "".join(f"{part}...\n" for part in parts)

    @cached_property
    def candidate(self) -> Candidate:
        return Candidate({self.name: self.source or self.text.encode(ENCODING)}, self.name)

    @cached_property
    def symbols(self) -> frozenset[str]:
        return frozenset[str]().union(*(function.symbols for function in self.functions))

    def apply(self, edits: Sequence[Edit]) -> "MirFile | None":
        edits = list(_flattened(edits))
        dropped = {edit.function for edit in of_type(edits, DropFunction)}
        local: dict[int, list[Edit]] = {}
        for edit in of_type(edits, Local):
            local.setdefault(edit.function, []).append(edit)
        functions = tuple(
            editor.edited(function, local[function.line]) if function.line in local else function
            for function in self.functions
            if function.line not in dropped
        )
        if not functions:
            return None
        result = replace(self, source=None, functions=functions)
        if self.ir and not of_type(edits, DropIr):
            return result._with_ir_edited(self.ir, edits, self)
        keys = {edit.old: edit.new for edit in of_type(edits, Rename)}
        renamed = tuple(ir_section.renamed(function, keys) for function in functions)
        return replace(result, ir=None, functions=renamed)

    def _with_ir_edited(
        self, ir: Module, edits: Sequence[Edit], was: "MirFile"
    ) -> "MirFile | None":
        inner = [edit.edit for edit in of_type(edits, InIr)]
        gone = {f.key for f in was.functions} - {f.key for f in self.functions}
        inner += (Declare(key, key) for key in sorted(gone) if key in ir.entities)
        for edit in of_type(edits, ChangeIr):
            ir = edit.change(ir)
        if ir is self.ir and not (inner or was.symbols - self.symbols or was.source):
            return self
        if not (new := ir_section.edited(ir, inner, self.symbols)):
            return None
        keys = ir_section.renames(ir, new)
        needed = {keys.get(key, key) for key in self.symbols if key in ir.entities}
        defined = {keys.get(f.key, f.key) for f in self.functions if f.key in ir.entities}
        if needed - new.entities.keys() or any(new.entities[k].is_declaration for k in defined):
            return None
        functions = tuple(ir_section.following(f, ir, new, keys) for f in self.functions)
        return replace(self, ir=new, functions=functions)

    @cached_property
    def sort_key(self) -> SortKey:
        instructions = [i for function in self.functions for i in function.instructions]
        return (
            len(self.functions),
            sum(len(function.blocks) for function in self.functions),
            sum(not instruction.is_implicit_def for instruction in instructions),
            len(instructions),
            self.ir.sort_key if self.ir else (),
            sum(function.size for function in self.functions),
            sum(len(numbering.new_numbers(function)) > 0 for function in self.functions),
            self.candidate.size.bytes,
        )

    @cached_property
    def _identities(self) -> dict[str, str]:
        names = {decoded(f.name): decoded(f.original_name) for f in self.functions}
        return {**(self.ir.identities() if self.ir else {}), **names}

    def identities(self) -> Mapping[str, str]:
        return self._identities

    def origin(self) -> Origin:
        lines = set(self.ir.origin().lines[self.name] if self.ir else ())
        for function in self.functions:
            lines.update(block.line for block in function.blocks)
            lines.update(i.line for i in function.instructions if not i.is_ours)
        names = tuple(decoded(function.original_name) for function in self.functions)
        return Origin(names, {self.name: tuple(sorted(lines))})


def _flattened(edits: Sequence[Edit]) -> Iterator[Edit]:
    for edit in edits:
        yield from _flattened(edit.edits) if isinstance(edit, Together) else [edit]
