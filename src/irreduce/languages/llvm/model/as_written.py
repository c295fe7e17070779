"""Prints a function with its numbers and unlabelled blocks, so that a mistake in them survives."""

from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.lexer import substituted


def as_written(body: Body) -> str:
    """Numbers follow one another as LLVM counts, but for the body's `skews`."""
    by_name: dict[str, str] = {}
    by_id: dict[int | None, str] = {}
    definitions: list[tuple[int | None, str | None]] = [
        (None, parameter.name) for parameter in body.header.parameters
    ]
    for block in body.blocks:
        definitions += [(block.id, block.label), *((i.id, i.name) for i in block.instructions)]
    number, numbered = 0, body.numbered
    for id_, name in definitions:
        if name and name in numbered:
            number = max(0, number + (0 if id_ is None else body.skews.get(id_, 0)))
            by_name[name] = by_id[id_] = f"%{number}"
            number += 1
    lines = [f"{substituted(str(body.header), by_name)} {{"]
    for block in body.blocks:
        is_implied = block.id in body.implied and block.id in by_id
        lines += [] if is_implied else [f"{by_id.get(block.id, block.label)[1:]}:"]
        for i in block.instructions:
            is_implied = i.id in body.implied and i.id in by_id
            name = f"{by_id.get(i.id, i.name)} = " if i.name and not is_implied else ""
            lines.append(f"  {name}{substituted(i.text, by_name)}")
    return "\n".join([*lines, f"}}{body.tail}"])
