"""Splits C++ into declarations and statements by its brackets alone.

That is many times quicker than tree-sitter, and is not thrown by the extensions in system headers.
A wrong guess at a name costs a few calls.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from irreduce.languages.cxx import mentions
from irreduce.source.outline import Part, Role

COMMENT = rb"//(?:\\\r?\n|[^\n])*|/\*.*?\*/"
DIRECTIVE = rb"\#(?:\\\r?\n|/\*.*?\*/|[^\r\n])*"
LITERAL = (
    rb"""R"(?P<fence>[^\s()\\"]*)\(.*?\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.\w*|[^'\\\n])'"""
)
BLANK = re.compile(rb"(?:\s+|%s)*" % COMMENT, re.DOTALL)
LANDMARK = re.compile(rb"[{}();]|%s|%s|%s" % (COMMENT, DIRECTIVE, LITERAL), re.DOTALL)
TOKEN = re.compile(
    rb"%s|%s|(?P<own>%s|[\w\x80-\xff]+|::|->|[<>=!]=|\S)" % (COMMENT, DIRECTIVE, LITERAL), re.DOTALL
)
ALONE = re.compile(rb"%s|(?:public|protected|private)\s*:(?!:)" % DIRECTIVE, re.DOTALL)
REMOVABLE = re.compile(rb"#(?!\s*(?:if|el|endif))(?:\s*define\s+(\w+))?")
GOES_ON = re.compile(rb"(?:else|catch)\b")
OPERATOR = re.compile(rb"\boperator\s*(?:\(\s*\)|[^\w\s(]+)")
# What comes before the braces of a requires-expression, as against those of a function.
REQUIREMENTS = re.compile(rb"(?:requires|[&|!=])\s*requires\s*(?:\((?:[^()]|\([^()]*\))*\)\s*)?\Z")
ALIAS = re.compile(rb"\b(?:using|concept)\b")
NAME = re.compile(rb"[A-Za-z_\x80-\xff]")
CLASS_KEYS = (b"struct", b"class", b"union")
# What follows these in parentheses is no list of parameters.
SPECIFIERS = frozenset(
    b"__attribute__ __attribute __declspec alignas _Alignas decltype __decltype typeof __typeof "
    b"__typeof__ noexcept throw asm __asm __asm__ requires explicit __launch_bounds__".split()
)
NO_NAMES = (b"final", b"class", b"template", b"extern")
# These define nothing by the name that they end in.
NAMELESS = frozenset({b"operator", b"friend", b"static_assert", b"_Static_assert", b"~"})
# Far beyond what people write, and well within Python's stack.
DEEPEST = 100


class Form(Enum):
    NAMESPACE = auto()
    CLASS = auto()
    ENUM = auto()
    FUNCTION = auto()
    OTHER = auto()


class Head(NamedTuple):
    form: Form
    name: bytes = b""
    is_qualified: bool = False
    initializers: int = 0
    """Where a constructor's list of them begins."""


def parts(data: bytes) -> list[Part]:
    found, at = _statements(data, 0, b"", 0)
    while at < len(data):  # A stray brace, as the branches of an `#if` may leave.
        more, end = _statements(data, at + 1, b"", 0)
        found += [Part(at, at + 1, Role.FIXED), *more]
        at = end
    _add_mentions(data, Part(0, len(data), parts=found))
    return found


def _add_mentions(data: bytes, file: Part) -> None:
    classes = mentions.class_templates(data)
    for part in file.walk(into_bodies=False):
        part.needs &= classes
    for implying in mentions.IMPLYING.finditer(data):
        part, at = file, implying.start()
        while (index := bisect_right(part.parts, at, key=lambda inner: inner.start)) and (
            at < part.parts[index - 1].end
        ):
            part = part.parts[index - 1]
        part.words |= mentions.IMPLIED[(implying.lastindex or 1) - 1][1]


def _statements(data: bytes, at: int, owner: bytes | None, depth: int) -> tuple[list[Part], int]:
    """Up to the closing brace. `owner` is the class that they are in, or None in a function."""
    found = []
    while (at := past_blanks(data, at)) < len(data) and data[at] != ord("}"):
        if alone := ALONE.match(data, at):
            removable = REMOVABLE.match(alone[0])
            names = [removable[1]] if removable and removable[1] and owner is not None else []
            part = Part(at, alone.end(), Role.STATEMENT if removable else Role.FIXED, names=names)
        elif owner is None:
            part = _step(data, at, depth)
        else:
            part = _declaration(data, at, owner, depth)
            if owner in mentions.KNOWN_LAYOUT and b"(" not in data[part.start : part.end]:
                part.role, part.names = Role.FIXED, ()
        found.append(part)
        at = part.end
    return found, at


def _step(data: bytes, start: int, depth: int) -> Part:
    part, inner = Part(start, start), list[Part]()
    while True:
        mark, at = _next_mark(data, part.end)
        is_block = mark == b"{" and (at == start or _opens_block(data[part.end : at]))
        part.end = at + (mark == b";")
        if mark == b"{":
            steps, close = _inside(data, at, None, depth) if is_block else ([], _closing(data, at))
            inner += [Part(at, min(close + 1, len(data)), Role.FIXED, steps)] if steps else []
            part.end, part.parts = min(close + 1, len(data)), inner
        following = past_blanks(data, part.end)
        goes_on = GOES_ON.match(data, following) or (
            mark == b"{" and (not is_block or data.startswith((b";", b"while"), following))
        )
        if mark not in (b"{", b";") or not goes_on:
            return part


def _opens_block(head: bytes) -> bool:
    return head.rstrip().endswith((b")", b"else", b"do", b"try", b":"))


def _declaration(data: bytes, start: int, owner: bytes, depth: int) -> Part:
    mark, at = _next_mark(data, start)
    while mark == b"{" and REQUIREMENTS.search(data, start, at):
        mark, at = _next_mark(data, _closing(data, at) + 1)
    head = _head(data, start, at)
    # As in `S() : a{1} {}`.
    while mark == b"{" and head.initializers and data[start:at].rstrip()[-1:] not in b")}.":
        mark, at = _next_mark(data, _closing(data, at) + 1)
    names = [head.name] if head.name and head.name != owner else []
    needs = _needs(data[start : head.initializers or at], head.name) - {owner}
    if mark != b"{":
        # `using std::name;` needs the name that it declares.
        words = frozenset(names if head.is_qualified else ())
        return Part(start, at + (mark == b";"), names=names, words=words, needs=needs)
    if head.form is Form.NAMESPACE:
        inner, close = _inside(data, at, b"", depth)
        return Part(start, min(close + 1, len(data)), Role.SCOPE, inner)
    if head.form is Form.FUNCTION:
        inner, close = _inside(data, at, None, depth)
        end = min(close + 1, len(data))
        if head.is_qualified:  # Outside its class, a member cannot merely be declared.
            names, function = names if needs else [], head.name or b"operator"
            return Part(start, end, Role.BODY, inner, names, function, needs=needs)
        signature = data[start : head.initializers or at].rstrip()
        is_bare = b"#" not in signature and b"//" not in signature
        first = start + len(signature) if is_bare else head.initializers or at
        body = Part(first, end, Role.BODY, inner, filler=b";")
        return Part(start, end, parts=[body], names=names, function=head.name, needs=needs)
    is_class = head.form is Form.CLASS
    inner, close = _inside(data, at, head.name, depth) if is_class else ([], _closing(data, at))
    names += _enumerators(data[at:close]) if head.form is Form.ENUM else []
    mark, end = _next_mark(data, close + 1)
    while mark == b"{":
        mark, end = _next_mark(data, _closing(data, end) + 1)
    names += filter(None, [_head(data, close + 1, end).name])
    return Part(start, end + (mark == b";"), parts=inner, names=names, needs=needs)


def _needs(head: bytes, name: bytes) -> frozenset[bytes]:
    """Only for a template: another function may take what converts to its parameter's type."""
    if not head.startswith(b"template") or ALIAS.search(head):
        return frozenset()
    head, is_operator = OPERATOR.subn(b"operator", head)
    return frozenset(mentions.matched_templates(head, b"operator" if is_operator else name))


def _enumerators(body: bytes) -> list[bytes]:
    tokens = (found["own"] for found in TOKEN.finditer(body) if found["own"])
    return [name for mark, name in pairwise(tokens) if mark in (b"{", b",") and NAME.match(name)]


def _inside(data: bytes, brace: int, owner: bytes | None, depth: int) -> tuple[list[Part], int]:
    if depth > DEEPEST:
        return [], _closing(data, brace)
    return _statements(data, brace + 1, owner, depth + 1)


def _head(data: bytes, start: int, end: int) -> Head:
    """What the text before a declaration's `{` or `;` says."""
    form, name, previous, is_named = Form.OTHER, b"", b"", True
    is_qualified = False
    for token, at in _outermost(data, start, end):
        if form is Form.FUNCTION:
            if token == b":":
                return Head(form, name if is_named else b"", is_qualified, at)
        elif token == b"namespace" or (previous == b"extern" and token[:1] == b'"'):
            if token == b"namespace" or not data[at + len(token) : end].strip():
                return Head(Form.NAMESPACE)
        elif token == b"operator":
            form, is_named, is_qualified = Form.FUNCTION, False, previous == b"::"
        elif token in NAMELESS or (previous == b"template" and token != b"<" and not name):
            is_named, is_qualified = False, previous == b"::"
        elif token == b"(" and previous not in SPECIFIERS:
            if pointer := re.match(rb"\(\s*[*&^]\s*(\w+)", data[at:end]):
                return Head(Form.OTHER, pointer[1])
            form = Form.FUNCTION if previous in (name, b"<") and name else form
        elif token in (b"=", b":"):
            form = form if token == b":" else Form.OTHER
            break
        elif token == b",":
            is_named = False
        elif token == b"enum" or (token in CLASS_KEYS and form is not Form.ENUM):
            form, name = Form.ENUM if token == b"enum" else Form.CLASS, b""
        elif NAME.match(token) and token not in SPECIFIERS and token not in NO_NAMES:
            name, is_qualified = token, previous == b"::" or (previous == b"~" and is_qualified)
        previous = token
    return Head(form, name if is_named else b"", is_qualified)


def _outermost(data: bytes, start: int, end: int) -> Iterator[tuple[bytes, int]]:
    """The tokens outside brackets, and the bracket that opens each group."""
    brackets = angles = 0
    is_operator = False
    for found in TOKEN.finditer(data, start, end):
        if not (token := found["own"]):
            continue
        if not brackets and not angles:
            yield token, found.start()
            is_operator |= token == b"operator"
        if token in b"([{":
            brackets += 1
        elif token in b")]}":
            brackets = max(brackets - 1, 0)
        elif not brackets and not is_operator and token in (b"<", b">"):
            angles = angles + 1 if token == b"<" else max(angles - 1, 0)


def _next_mark(data: bytes, at: int) -> tuple[bytes, int]:
    """The next brace or semicolon outside parentheses."""
    parentheses = braces = 0
    for found in LANDMARK.finditer(data, at):
        mark = found[0]
        if mark in (b"(", b")"):
            parentheses = parentheses + 1 if mark == b"(" else max(parentheses - 1, 0)
        elif mark in (b"{", b";", b"}") and not braces and (not parentheses or mark == b"}"):
            return mark, found.start()
        elif mark in (b"{", b"}"):
            braces += 1 if mark == b"{" else -1
    return b"", len(data)


def _closing(data: bytes, brace: int) -> int:
    depth = 0
    for found in LANDMARK.finditer(data, brace):
        depth += (found[0] == b"{") - (found[0] == b"}")
        if not depth:
            return found.start()
    return len(data)


def past_blanks(data: bytes, at: int) -> int:
    blanks = BLANK.match(data, at)
    return blanks.end() if blanks else at
