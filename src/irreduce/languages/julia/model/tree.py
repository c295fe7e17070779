"""JuliaSyntax's trees, in one shape for every version of Julia.

Kinds are JuliaSyntax's own, except where one spelling means several things: `=` is an
"assignment", a "keyword", an "update", a "function" or an "in", and a call by operator is a
"binary" or a "unary". What brackets enclose gets a node of its own, "arguments".
"""

import re
from collections.abc import Iterator

from irreduce.source.spans import Span
from irreduce.source.syntax import ERROR, Node

NAME = re.compile(r"[^\W\d]|[^\x00-\x7f]\w")
TOKENS = {
    **dict.fromkeys(["Integer", "Float", "Float32", "BinInt", "HexInt", "OctInt"], "number"),
    **dict.fromkeys(["Bool", "true", "false", "begin", "end"], "literal"),
    **dict.fromkeys(["String", "CmdString"], "text"),
    "Comment": "comment",
}
RENAMED = {
    ".": "field",
    "ref": "index",
    "parameters": "keywords",
    "cartesian_iterator": "iteration",
    "inert": "quote",
    "op=": "update",
    ".op=": "update",
    ".=": "update",
}
OPENERS = {"call": "'('", "dotcall": "'('", "macrocall": "'('", "index": "'['", "curly": "'{'"}
KEYWORD_HOLDERS = ("arguments", "keywords", "braces")
ROLES = {
    "assignment": ("target", "value"),
    "update": ("target", "value"),
    "in": ("target", "value"),
    "keyword": ("name", "value"),
    "function": ("signature", "body"),
    "macro": ("signature", "body"),
    "->": ("signature", "body"),
    "do": (None, "signature", "body"),
    "struct": ("signature", "body"),
    "abstract": ("signature",),
    "primitive": ("signature",),
    "module": ("signature", "body"),
    "field": (None, "name"),
    "call": ("callee",),
    "dotcall": ("callee",),
    "macrocall": ("callee",),
    "curly": ("callee", "type"),
    "where": (None, "type"),
    "doc": ("name",),
}


def parse(dump: bytes, file: str, data: bytes) -> Node:
    """From parser.jl's reply. A syntax error is one `ERROR` node, whose role is the message."""
    reply = dump.decode(errors="replace")
    root = Node("toplevel", Span(file, 0, len(data)))
    if reply.startswith("!"):
        byte, _, message = reply[1:].partition(" ")
        at = min(max(int(byte) - 1, 0), len(data))
        return _adopt(root, [Node(ERROR, Span(file, at, at), message, named=False)])
    _adopt(root, _read(reply, file, data))
    for node in root.walk():
        _interpret(node, data)
    return root


def parts(node: Node) -> list[Node]:
    """The statements of a block or the items of a list. Those after a `;` are a list apart."""
    return [part for part in node.parts if part.kind != "keywords"]


def undecorated(node: Node) -> Node:
    """A statement without its docstring, macros and `const`."""
    while node.kind in ("doc", "macrocall", "const", "global", "local"):
        inner = node.parts[-1]
        if inner.role == "callee" or inner.kind == "arguments":
            break
        node = inner
    return node


def bare_signature(node: Node) -> Node:
    """A signature without its `where` clauses and return type."""
    while node.kind in ("where", "::", "parens") and node.parts and node.parts[0].role != "type":
        node = node.parts[0]
    return node


def _read(reply: str, file: str, data: bytes) -> list[Node]:
    """Without recursion, because a long chain of `elseif` or of operators is a deep tree."""
    at = 0
    unfinished: list[tuple[str, str, int, list[Node]]] = [("", "", 1, [])]
    for line in reply.splitlines():
        kind, flag, size, count = line.rsplit(" ", 3)
        if count == "-1":
            made = [*_token(kind, flag, Span(file, at, at + int(size)), data)]
            at += int(size)
        else:
            unfinished.append((kind, flag, int(count) + 1, []))
            made = []
        while unfinished:
            kind, flag, missing, children = unfinished.pop()
            children += made
            if not unfinished or missing > 1:
                unfinished.append((kind, flag, missing - 1, children))
                break
            made = _branch(kind, flag == "i", Span(file, at, at), children)
    return unfinished[0][3]


def _token(kind: str, flag: str, span: Span, data: bytes) -> Iterator[Node]:
    text = data[span.start : span.end].decode(errors="replace")
    if not text or kind in ("Whitespace", "NewlineWs"):
        return
    if kind in TOKENS and (flag != "t" or kind == "Comment"):
        yield Node(TOKENS[kind], span)
    elif flag == "t" or kind.endswith(("StringMacroName", "CmdMacroName")):
        # Quoted, so that the keyword `if` is no "if". The shared layer knows commas as they are.
        yield Node(text if text == "," else f"'{text}'", span, named=False)
    else:
        yield Node("identifier" if NAME.match(text) else "operator", span)


def _branch(kind: str, is_infix: bool, empty: Span, children: list[Node]) -> list[Node]:
    """The node, with the comments at its edges moved out beside it."""
    code = [i for i, child in enumerate(children) if child.kind != "comment"]
    if kind == "toplevel":
        return children
    start, end = (code[0], code[-1] + 1) if code else (len(children), len(children))
    inner = children[start:end]
    node = _group(RENAMED.get(kind, kind), inner) if inner else Node(kind, empty)
    return [*children[:start], *_reshaped(node, is_infix), *children[end:]]


def _reshaped(node: Node, is_infix: bool) -> list[Node]:
    kind, children, named = node.kind, node.children, node.parts
    kinds = [child.kind for child in children]
    if kind in ("call", "dotcall") and (is_infix or "'('" not in kinds):
        node.kind = "binary" if is_infix else "unary"
        operators = named[1:2] if is_infix else [n for n in named if n.kind == "operator"][:1]
        for operator in operators:
            operator.kind, operator.named = "'operator'", False
    elif kind in OPENERS and OPENERS[kind] in kinds:
        opener, tail = kinds.index(OPENERS[kind]), children[-1:] if kinds[-1] == "do" else []
        inside = _group("arguments", children[opener : len(children) - len(tail)])
        node = _group(kind, [*children[:opener], inside])
        return [_group("do", [node, *tail[0].children]) if tail else node]
    elif kind == "block" and kinds[:1] in (["'begin'"], ["'('"], ["'quote'"]):
        body = children[1:-1]
        empty = Node("block", node.span._replace(start=node.span.end))
        node = _group(
            "begin", [children[0], _group("block", body) if body else empty, children[-1]]
        )
    elif kind == "field" and kinds[-1] == "quote" and children[-1].children[0].kind != "':'":
        node = _group(kind, [*children[:-1], *children[-1].children])
    elif kind == "quote" and kinds == ["':'", "identifier"]:
        node = Node("symbol", node.span)
    elif kind in ("char", "var"):
        node = Node("literal" if kind == "char" else "identifier", node.span)
    elif kind == "let":
        named[0].kind = "bindings"
    elif kind == "macrocall" and kinds[-1] in ("string", "cmdstring") and len(named) == 1:
        node.kind = "string_macro"
    elif kind in ("using", "import", "export", "public"):
        return [_import(node)]
    return [node]


def _import(node: Node) -> Node:
    children = node.children[0].children if node.children[0].named else node.children
    start = next((i for i, child in enumerate(children) if child.kind == "':'"), 0) + 1
    if start == len(children):
        return node
    return _group(node.kind, [*children[:start], _group("imports", children[start:])])


def _interpret(node: Node, data: bytes) -> None:
    """Settle what depends on a node's surroundings. Its parent is settled already."""
    named = node.parts
    if node.kind == "=" and named:
        node.kind = _meaning_of_equals(node, data)
    elif node.kind.endswith("=") and named:
        node.kind = "update"
    for child, role in zip(named, ROLES.get(node.kind, ()), strict=False):
        child.role = role
    if node.kind == "::" and named:
        named[-1].role = "type"
    elif node.kind == "catch" and len(named) > 1:
        named[0].role = "signature"


def _meaning_of_equals(node: Node, data: bytes) -> str:
    parent, target = node.parent or node, node.parts[0]
    if parent.kind in ("for", "iteration", "generator", "filter"):
        return "in"
    if data[target.span.end : node.parts[-1].span.start].lstrip().startswith(b".="):
        return "update"
    if bare_signature(target).kind in ("call", "binary", "unary"):
        return "function"
    is_option = parent.kind == "macrocall" and node is not parent.parts[-1]
    in_brackets = parent.kind == "tuple" or parent.kind in KEYWORD_HOLDERS
    return "keyword" if is_option or in_brackets else "assignment"


def _group(kind: str, children: list[Node]) -> Node:
    # An empty block has no place of its own, and must not stretch its parent over blank lines.
    placed = [child for child in children if child.span.start < child.span.end] or children
    return _adopt(Node(kind, placed[0].span._replace(end=placed[-1].span.end)), children)


def _adopt(node: Node, children: list[Node]) -> Node:
    node.children = children
    for child in children:
        child.parent = node
    return node
