"""Julia's statements, from the tree of the input."""

from collections.abc import Iterator

from irreduce.languages.julia.model.scopes import assigned, defined_name
from irreduce.languages.julia.model.tree import undecorated
from irreduce.languages.julia.model.values import runs_code
from irreduce.source.outline import WORD, Part, Role
from irreduce.source.syntax import Node

# What holds statements whose value is seldom used.
HOLDERS = ("if", "elseif", "for", "while", "try", "catch", "finally", "let", "begin", "do")
# Far beyond what people write, and well within Python's stack.
DEEPEST = 100


def parts(root: Node, data: bytes) -> list[Part]:
    imports = (data[node.span.start : node.span.end] for node in root.find("import"))
    # Code from elsewhere calls the methods of an imported function.
    implicit = {b"__init__", *WORD.findall(b" ".join(imports))}

    def statement(node: Node, is_global: bool, depth: int) -> Part:
        part, form = Part(*node.span[1:]), undecorated(node)
        # Any call might be the one that fails.
        is_constant = form.kind == "assignment" and not runs_code(form)
        name = assigned(form) if is_constant else defined_name(form)
        word = data[name.span.start : name.span.end].rstrip(b"!") if name else b""
        if form.kind == "module":
            part.role = Role.SCOPE
            part.parts = [statement(inner, True, depth + 1) for inner in form.parts[-1].parts]
            return part
        is_plain = node is form or (node.kind in ("doc", "const") and node.parts[-1] is form)
        if is_global and is_plain and WORD.fullmatch(word) and word not in implicit:
            part.names = [word]
        is_function = form.kind in ("function", "macro")
        part.function = data[name.span.start : name.span.end] if name and is_function else b""
        blocks = (block.parts for block in _blocks(form) if block.parts and depth < DEEPEST)
        part.parts = [
            Part(
                steps[0].span.start,
                steps[0].span.start,
                Role.BODY if is_function else Role.BLOCK,
                [statement(step, False, depth + 1) for step in steps],
            )
            for steps in blocks
        ]
        return part

    return [statement(node, True, 0) for node in root.parts]


def _blocks(form: Node) -> Iterator[Node]:
    waiting = [form] if form.kind in ("function", "macro", *HOLDERS) else []
    while waiting:
        node = waiting.pop()
        if node.kind == "block":
            yield node
        else:
            waiting += (part for part in reversed(node.parts) if part.kind in ("block", *HOLDERS))
