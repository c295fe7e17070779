"""Passes that need no parser: any text reduces by its layout, brackets, lines and tokens."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.source.spans import Change, Sources, Span, Splice

TOKEN = re.compile(rb""""(?:\\.|[^"\\\n])*"|[%@$#!^.]?[\w.\x80-\xff]+|->|\S""")
LINE = re.compile(rb"[^\n]*\n|[^\n]+")
CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}", b"<": b">"}
# Where a section begins: at a rule such as YAML's `---`, and after blank lines.
RULE = re.compile(rb"(?m)^(?:(?://|[#;]) *)?(?:---|===)")
PARAGRAPH = re.compile(rb"(?m)^[ \t\r]*\n(?=[ \t]*\S)")
# An opening bracket and the word after it, up to any digit.
OPENING = re.compile(rb".[ \t]*[%@$#!^.]?[A-Za-z_]+")
VALUE = re.compile(rb"[%@$#!^][\w.]+")
DEFINITION = re.compile(rb"[ \t]*(%s)\S* = " % VALUE.pattern)
# Following uses no further than this keeps the cost of a long chain of values linear.
MOST_DEPENDENTS = 32
# `@f` and `f` are one name, but `%1` is not `1`.
NAME = re.compile(rb"[%@$#!^]?([A-Za-z_.\x80-\xff].*)|([%@$#!^]\d+)")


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


def _delete_part(program: Sources, role: str, span: Span) -> Edit:
    """A part is often needed only by others, so it is offered anew as its file halves."""
    scale = len(program.documents[span.file].data).bit_length()
    return program.splice(role, span, [Change(span)], scale)


def _delete_alike(
    program: Sources, role: str, keyed: Iterable[tuple[Hashable, Span]]
) -> Iterator[Edit]:
    """One edit for each key that has several spans, the last to appear first."""
    groups: dict[Hashable, dict[Span, None]] = {}
    for key, span in keyed:
        groups.setdefault(key, {})[span] = None
    for key, spans in reversed(groups.items()):
        if len(spans) > 1:
            yield Splice((role, key), None, tuple(map(Change, spans)))


def _tokens(program: Sources) -> Iterator[tuple[bytes, Span]]:
    """Each token, and its span with the blanks after it."""
    for name, data in _documents(program):
        for token in re.finditer(rb"(%s)[ \t]*" % TOKEN.pattern, data):
            yield token[1], Span(name, *token.span())


def files(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a file."""
    for name in program.documents:
        if name != program.entry and len(program.documents) > 1:
            yield program.splice(("file", name), Span(name, 1 << 60, 0), [], removes=[name])


def sections(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove the lines from one rule, such as `---`, to the next."""
    yield from _between(program, "section", lambda data: (r.start() for r in RULE.finditer(data)))


def paragraphs(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove the lines from one blank line to the next."""
    yield from _between(program, "paragraph", lambda d: (p.end() for p in PARAGRAPH.finditer(d)))


def _between(program: Sources, role: str, cuts: Callable[[bytes], Iterable[int]]) -> Iterator[Edit]:
    for name, data in _documents(program):
        for start, end in reversed(list(pairwise([0, *cuts(data), len(data)]))):
            part = data[start:end]
            if part != data and part.strip().count(b"\n") and not _is_unbalanced(part):
                yield _delete_part(program, role, Span(name, start, end))


def annotations(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove all one-line brackets that open with the same word, such as each `(line N)`."""
    openings = (
        (opening[0], span)
        for name, data in _documents(program)
        for _, span in _pairs(name, data)
        if data.find(b"\n", span.start, span.end) < 0 and data[span.start - 1 : span.start] == b" "
        if (opening := OPENING.match(data, span.start))
    )
    yield from _delete_alike(program, "annotation", openings)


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


def indented(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a line with the more indented lines under it, outermost first."""
    for name, data in _documents(program):
        # From the bottom up, so that a heading ends where the last of its children does.
        below: list[tuple[int, int]] = []
        found = []
        for line in reversed(list(LINE.finditer(data))):
            if text := line[0].lstrip():
                indent, end = len(line[0][: -len(text)].expandtabs()), line.end()
                while below and below[-1][0] > indent:
                    end = below.pop()[1]
                below.append((indent, end))
                if end > line.end() and not _is_unbalanced(line[0]):  # Those are for `blocks`.
                    found.append((indent, Span(name, line.start(), end)))
        for _, span in sorted(found, key=lambda heading: heading[0]):
            yield _delete_part(program, "indented", span)


def lines(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a line. Those that open or close a bracket come last, as they rarely can go."""
    for name, data in _documents(program):
        found = list(LINE.finditer(data))[::-1]
        counts = Counter(TOKEN.findall(data))
        for line in sorted(found, key=lambda line: _is_unbalanced(line[0])):
            # A definition is offered anew once its last use has gone.
            subject, span = VALUE.search(line[0]), Span(name, *line.span())
            is_unused = bool(subject and counts[subject[0]] == 1)
            yield program.splice("line", span, [Change(span)], is_unused)


def _is_unbalanced(line: bytes) -> bool:
    return any(line.count(opener) != line.count(CLOSERS[opener]) for opener in (b"(", b"[", b"{"))


def dependents(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove `%name = ...` with all lines that depend on it, which undoes a cycle."""
    for name, data in _documents(program):
        defined: dict[Span, bytes] = {}
        users: dict[bytes, list[Span]] = {}
        for line in LINE.finditer(data):
            span = Span(name, *line.span())
            if definition := DEFINITION.match(line[0]):
                defined[span] = definition[1]
            for value in VALUE.findall(line[0]):
                users.setdefault(value, []).append(span)
        for span in reversed(defined):
            gone = [span]
            for user in gone:
                if user in defined and len(gone) <= MOST_DEPENDENTS:
                    nearest = users[defined[user]][: 2 * MOST_DEPENDENTS]
                    gone += [other for other in dict.fromkeys(nearest) if other not in gone]
            if 1 < len(gone) <= MOST_DEPENDENTS:
                yield program.splice("dependents", span, map(Change, gone))


def leftovers(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a line that was needed earlier, before calls are spent on each of its tokens."""
    for name, data in _documents(program):
        for line in reversed(list(LINE.finditer(data))):
            if not _is_unbalanced(line[0]):
                yield _delete_part(program, "leftover", Span(name, *line.span()))


def mentions(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove every line that mentions a name, so that a definition goes with its uses."""
    mentioned = (
        (found[1] or found[2], Span(name, *line.span()))
        for name, data in _documents(program)
        for line in LINE.finditer(data)
        for token in TOKEN.findall(line[0])
        if (found := NAME.fullmatch(token))
    )
    yield from _delete_alike(program, "mention", mentioned)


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


def repeats(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove every occurrence of a word."""
    words = ((token, span) for token, span in _tokens(program) if NAME.fullmatch(token))
    yield from _delete_alike(program, "repeat", words)


def tokens(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Remove a token, with the blanks after it."""
    for _, span in reversed(list(_tokens(program))):
        yield _delete(program, "token", span)


PASSES: tuple[Pass[Sources], ...] = (
    Pass("files", files),
    Pass("sections", sections),
    Pass("blocks", blocks),
    Pass("annotations", annotations),
    Pass("indented", indented),
    Pass("paragraphs", paragraphs),
    Pass("lines", lines),
    Pass("dependents", dependents, Stage.FINE),
    Pass("leftovers", leftovers, Stage.FINE),
    Pass("brackets", brackets, Stage.FINE),
    Pass("items", items, Stage.FINE),
    Pass("mentions", mentions, Stage.POLISH),
    Pass("repeats", repeats, Stage.POLISH),
    Pass("tokens", tokens, Stage.POLISH),
)
