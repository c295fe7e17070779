"""CUDA C++ and LLVM IR in a program's strings, each as a program of its own language."""

import difflib
import operator
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile
from typing import NamedTuple, NoReturn

from irreduce.core.oracle import answered
from irreduce.core.program import Edit, Program
from irreduce.languages.cxx.program import CxxProgram
from irreduce.languages.llvm.model.module import Module
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

LLVM = re.compile(rb"^\s*define [^\n]*@[^\n]*\{\s*$", re.MULTILINE)
CXX = re.compile(rb"\w[\s*&]+\w+\s*\([^;]{0,2000}?\)\s*(?:const\s*)?\{")


class Embedded(NamedTuple):
    span: Span
    text: bytes
    program: Program


@dataclass(frozen=True)
class InString(Edit):
    inner: Edit
    string: Hashable = field(compare=False)


class CxxString(CxxProgram):
    def is_inert(self, statement: Node) -> bool:
        """The host may call the last function by name, even if that is a template."""
        is_last = bool(self.functions) and statement is self.functions[-1].node
        return not is_last and super().is_inert(statement)


def dialect_of(text: bytes) -> type[Program] | None:
    if b"{" not in text:
        return None
    return Module if LLVM.search(text) else CxxProgram if CXX.search(text) else None


def parsed(text: bytes) -> Program | None:
    if dialect_of(text) is Module:
        return Module.read("string.ll", text, is_broken=True)
    return CxxString({"string.cu": text}, "string.cu") if dialect_of(text) else None


def edited(string: Embedded, edits: Sequence[Edit]) -> Embedded:
    """As it was, if its own language finds the result useless."""
    before = string.program
    after = before.apply(edits)
    after = after and answered(after.repaired(before), _never_asked)
    if not after:
        return string
    text = after.candidate.files[after.candidate.entry]
    # Python's layout around the quotes stays.
    start, end = len(string.text) - len(string.text.lstrip()), len(string.text.rstrip())
    lead = string.text[: string.text.rfind(b"\n", 0, start) + 1]
    return Embedded(string.span, lead + text.strip(b"\r\n").rstrip() + string.text[end:], after)


def changes(old: Embedded, new: Embedded) -> Iterator[Change]:
    """Only what differs, so that the rest keeps its origin."""
    before, after = old.text.splitlines(keepends=True), new.text.splitlines(keepends=True)
    starts = [*accumulate(map(len, before), initial=old.span.start)]
    for tag, i, j, k, m in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            was, now = b"".join(before[i:j]), b"".join(after[k:m])
            same = len([*takewhile(bool, map(operator.eq, was, now))])
            yield Change(Span(old.span.file, starts[i] + same, starts[j]), (now[same:],))


def _never_asked(*probe: object) -> NoReturn:
    raise AssertionError("C++ and LLVM IR are repaired without a call")
