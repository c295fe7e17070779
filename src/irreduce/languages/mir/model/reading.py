"""From the text of a .mir file to its IR section and its machine functions."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from irreduce.languages.mir.model import fields
from irreduce.languages.mir.model.block import Block
from irreduce.languages.mir.model.fields import Field, UnreadableError
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import NAME, STRING, Instruction, Register

RULE = re.compile(r"^(?:---|\.\.\.)(?=\s|\Z)", re.MULTILINE)
INDENTED = r"((?:\n(?:[ \t].*|(?=\n)))*)"
IR_SECTION = re.compile(rf"\s*\|.*{INDENTED}")
BODY = re.compile(rf"^body *: *\|.*{INDENTED}", re.MULTILINE)
CONTENT = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)
SPACING = re.compile(rf"({STRING})|(?:\s|/\*.*?\*/|;.*)+(,?)")
LABEL = re.compile(rf"bb\.(\d{{1,9}})(\.{NAME})? ?(?:\((.*)\))? ?:")
SUCCESSOR = re.compile(r"%bb\.(\d{1,9})[-\w.$]* ?(\(\w+\))?")


class Documents(NamedTuple):
    ir: str | None
    """After as many empty lines as keep the numbers of its own."""
    functions: tuple[Function, ...]


def read(text: str) -> Documents:
    ir, functions, line = None, [], 1
    for start, end in pairwise([0, *(rule.start() for rule in RULE.finditer(text)), len(text)]):
        document = RULE.sub("", text[start:end])
        if section := IR_SECTION.match(document):
            ir = "\n" * (line - 1 + document.count("\n", 0, section.start(1)))
            ir += textwrap.dedent(section[1])
        elif CONTENT.search(document):
            functions.append(_function(document, line))
        line += document.count("\n")
    if not functions:
        raise UnreadableError
    return Documents(ir, tuple(functions))


def _function(document: str, line: int) -> Function:
    body = BODY.search(document)
    found = fields.read(BODY.sub("", document))
    if not found["name"].scalar:
        raise UnreadableError
    first = line + document.count("\n", 0, body.start()) if body else line
    blocks = _blocks(enumerate(body[1].split("\n") if body else [], first))
    function = Function(line, found["name"].value, found, tuple(blocks), {})
    kinds = _kinds(function)
    function = function.with_instructions(lambda i: i.with_registers(_bare))
    function = function.holding(
        block if block.lists_successors else replace(block, successors=block.guessed_successors(n))
        for block, n in function.layout()
    )
    exits = (block.last for block in function.blocks if block.last and block.last.is_return)
    return replace(function, kinds=kinds, exit=min(exits, key=lambda i: len(i.text), default=None))


def _bare(register: Register) -> Register:
    return register._replace(kind="")


def _kinds(function: Function) -> dict[str, str]:
    """A class and a type may each be given at any mention, and a class in `registers` too."""
    listed: dict[str, Field] = function.table("registers")
    classes = {name: f":{item['class'].value}" for name, item in listed.items()}
    types: dict[str, str] = {}
    for register in (r for i in function.instructions for r in i.registers if r.kind):
        name, bracket, rest = register.kind.partition("(")
        classes |= {register.name: name.strip()} if name.strip() else {}
        types |= {register.name: bracket + rest} if bracket else {}
    return {name: classes.get(name, ":_") + types.get(name, "") for name in classes | types}


def _blocks(lines: Iterable[tuple[int, str]]) -> Iterator[Block]:
    block, instructions, in_bundle = None, list[Instruction](), False
    for line, written in lines:
        text = SPACING.sub(lambda found: found[1] or found[2] or " ", written).strip()
        if not text:
            continue
        if label := LABEL.fullmatch(text):
            yield from [replace(block, instructions=tuple(instructions))] if block else []
            block, instructions = Block(line, int(label[1]), label[2] or "", _items(label[3])), []
        elif not block:
            raise UnreadableError
        elif text.startswith("successors:"):
            edges = SUCCESSOR.findall(text)
            numbers = (*block.successors, *(int(number) for number, _ in edges))
            weights = (*block.weights, *(weight for _, weight in edges))
            block = replace(block, successors=numbers, weights=weights, lists_successors=True)
        elif text.startswith("liveins:"):
            block = replace(block, liveins=block.liveins + _items(text.removeprefix("liveins:")))
        elif text == "}":
            in_bundle = False
        else:
            instructions.append(Instruction((line, ""), text.removesuffix("{").strip(), in_bundle))
            in_bundle = in_bundle or text.endswith("{")
    yield from [replace(block, instructions=tuple(instructions))] if block else []


def _items(text: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, (text or "").split(","))))
