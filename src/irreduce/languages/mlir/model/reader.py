"""Finds the operations of any text, valid or not.

Only a dialect knows where its custom syntax ends. But no printer puts two operations on a line, so
one ends where a line outside its brackets begins as only an operation can.
"""

import re

from irreduce.languages.mlir.model.lexer import LABEL, VALUE, Range, closing, code_of
from irreduce.languages.mlir.model.tree import Block, Operation, Region, Tree

RESULTS = rf"{VALUE}(?:\s*:\s*\d+)?(?:\s*,\s*{VALUE}(?:\s*:\s*\d+)?)*\s*=(?!=)"
ALIAS = re.compile(r"([#!][\w$.-]+)\s*=")
NAME = re.compile(rf'(?:{RESULTS})?\s*("_*"|[\w$.]*)')
# These belong to the dialect that goes without saying at the top and in a function.
SHORT_NAMES = "return|call|call_indirect|module|func|unrealized_conversion_cast"
BEGINS = re.compile(
    rf'{RESULTS}|"_*"\s*\(|{LABEL}\s*(?::|\((?:[^()]|\([^()]*\))*\)\s*:)|[}}]|\{{-#|{ALIAS.pattern}'
    rf"|(?:[A-Za-z_][\w$]*(?:\.[\w$]+)+|{SHORT_NAMES})(?![\w$.])(?! *[=,])|\Z"
)
# Such a line begins an operation if it is indented as the one before.
BARE_NAME = re.compile(r"[a-z_]+(?: +[%@]|[ ~\r]*\n)")
# What follows the brace of a region, and never that of attributes or of `tensor<?xf32>{%n}`.
REGION = re.compile(
    rf'\{{\s*(?:\^|{RESULTS}|"_*"\s*\(|[A-Za-z_][\w$.]*+(?!\s*[=,}}]))'
    r"|\{[ \r]*\n\s*(?:[\w$.]+\s*)?\}|(?<=\()\{\s*\}|\{ *[\w.]*(?:return|yield) *\}"
)
STEP = re.compile(r"[(\[{}\])\n]")
BLANK = re.compile(r"\s*")
HEADER = re.compile(rf"({LABEL})\s*")
COLON = re.compile(r"\s*:")


def read(text: str) -> Tree:
    """Without values: `scopes.resolve` adds those."""
    tree = Tree(text, code_of(text))
    _blocks(tree, 0, None, [tree.top])
    return tree


def _blocks(tree: Tree, at: int, parent: Operation | None, blocks: list[Block]) -> int:
    """Returns the offset of the brace that ends them."""
    code = tree.code
    while (at := _skip(code, at)) < len(code) and not (parent and code[at] == "}"):
        if parent and (header := HEADER.match(code, at)):
            end = (
                closing(code, header.end()) if code.startswith("(", header.end()) else header.end()
            )
            end = colon.end() if (colon := COLON.match(code, end)) else end
            if not (blocks[-1] or blocks[-1].label):
                blocks.pop()
            blocks.append(Block(Range(at, end), header[1]))
        elif code.startswith("{-#", at):
            end = found + 3 if (found := code.find("#-}", at)) >= 0 else len(code)
            tree.metadata.append(Range(at, end))
        elif not parent and (alias := ALIAS.match(code, at)):
            end = _end(tree, at, None)
            tree.aliases.append((alias[1], Range(at, end)))
        else:
            name = NAME.match(code, at)
            assert name
            operation = Operation(tree, parent, blocks[-1], Range(at, at), Range(*name.span(1)))
            tree.operations.append(operation)
            blocks[-1].operations.append(operation)
            end = _end(tree, at, operation)
            operation.span = Range(at, end)
        at = end
    return at


def _end(tree: Tree, start: int, operation: Operation | None) -> int:
    code, depth, end = tree.code, 0, len(tree.code)
    at = max(operation.start if operation else 0, start + 1)
    while step := STEP.search(code, at):
        at = step.end()
        if step[0] == "\n":
            if not depth and _ends_here(code, start, step.start()):
                end = step.start()
                break
            at = _skip(code, at)
        elif operation and step[0] == "{" and REGION.match(code, step.start()):
            blocks = [Block(Range(at, at))]
            at = min(_blocks(tree, at, operation, blocks) + 1, len(code))
            operation.regions.append(Region(Range(step.start(), at), blocks))
        elif step[0] in "([{":
            depth += 1
        elif depth:
            depth -= 1
        elif step[0] == "}" and operation and operation.parent:
            end = step.start()
            break
    while code[end - 1].isspace():
        end -= 1
    return end


def _ends_here(code: str, start: int, newline: int) -> bool:
    if code[max(start, newline - 80) : newline].rstrip().endswith((",", "=", "->", " :")):
        return False
    following = _skip(code, newline)
    if BEGINS.match(code, following):
        return True
    is_aligned = _column(code, following) == _column(code, start)
    return is_aligned and bool(BARE_NAME.match(code, following))


def _column(code: str, at: int) -> int:
    return at - code.rfind("\n", 0, at)


def _skip(code: str, at: int) -> int:
    blank = BLANK.match(code, at)
    return blank.end() if blank else at
