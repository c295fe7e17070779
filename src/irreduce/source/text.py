"""Passes that need no parser: any text reduces by brackets, lines and tokens."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.source.spans import Change, Sources, Span

TOKEN = re.compile(rb""""(?:\\.|[^"\\\n])*"|[%@$#!^.]?[\w.\x80-\xff]+|->|\S""")
LINE = re.compile(rb"[^\n]*\n|[^\n]+")
CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}", b"<": b">"}


def _documents(program: Sources) -> Iterator[tuple[str, bytes]]:
    for name, document in program.documents.items():
        if b"\0" not in document.data:
            yield name, document.data


def _pairs(name: str, data: bytes) -> list[tuple[int, Span]]:
    """Each balanced pair of brackets with its depth, outermost first, then last first."""
    open_brackets: list[tuple[bytes, int]] = []
    pairs = []
    for token in TOKEN.finditer(data):
        if token[0] in CLOSERS:
            open_brackets.append((CLOSERS[token[0]], token.start()))
        elif token[0] in CLOSERS.values():
            while token[0] != b">" and open_brackets and open_brackets[-1][0] == b">":
                open_brackets.pop()  # That "<" was a comparison.
            if open_brackets and open_brackets[-1][0] == token[0]:
                start = open_brackets.pop()[1]
                pairs.append((len(open_brackets), Span(name, start, token.end())))
    return sorted(pairs, key=lambda pair: (pair[0], -pair[1].start))


def _delete(program: Sources, role: str, span: Span) -> Edit:
    return program.splice(role, span, [Change(span)])


def files(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a file."""
    for name in program.documents:
        if name != program.entry and len(program.documents) > 1:
            yield program.splice(("file", name), Span(name, 1 << 60, 0), [], removes=[name])


def blocks(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove the lines from an opening bracket to its closing one."""
    for name, data in _documents(program):
        for _, (_, start, end) in _pairs(name, data):
            if data.find(b"\n", start, end) >= 0:
                first = data.rfind(b"\n", 0, start) + 1
                if not data[first:start].strip():  # The bracket's heading is on the line above.
                    first = data.rfind(b"\n", 0, max(first - 1, 0)) + 1
                last = data.find(b"\n", end) + 1 or len(data)
                yield _delete(program, "block", Span(name, first, last))


def lines(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a line. Those that open or close a bracket come last, as they rarely can go."""
    for name, data in _documents(program):
        found = list(LINE.finditer(data))[::-1]
        for line in sorted(found, key=lambda line: _is_unbalanced(line[0])):
            yield _delete(program, "line", Span(name, *line.span()))


def _is_unbalanced(line: bytes) -> bool:
    return any(line.count(opener) != line.count(CLOSERS[opener]) for opener in (b"(", b"[", b"{"))


def brackets(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a pair of brackets with its content, only the content, or only the brackets."""
    for name, data in _documents(program):
        for _, span in _pairs(name, data):
            inside = Span(name, span.start + 1, span.end - 1)
            yield program.splice("brackets", span, [Change(span)], "all")
            if program.text(inside).strip():
                yield program.splice("brackets", span, [Change(inside)], "content")
                yield program.splice("brackets", span, [Change(span, (inside,))], "unwrap")


def items(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove an item of a comma-separated list."""
    for name, data in _documents(program):
        for comma in list(re.finditer(rb",[^,;()\[\]{}\n]*", data))[::-1]:
            yield _delete(program, "item", Span(name, *comma.span()))


def tokens(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a token, with the blanks after it."""
    for name, data in _documents(program):
        for token in list(re.finditer(rb"(?:%s)[ \t]*" % TOKEN.pattern, data))[::-1]:
            yield _delete(program, "token", Span(name, *token.span()))


PASSES: tuple[Pass[Sources], ...] = (
    Pass("files", files),
    Pass("blocks", blocks),
    Pass("lines", lines),
    Pass("brackets", brackets, Stage.FINE),
    Pass("items", items, Stage.FINE),
    Pass("tokens", tokens, Stage.POLISH),
)
