"""Numbers from zero for a function's registers, blocks and objects."""

from dataclasses import replace

from irreduce.languages.mir.model import flow
from irreduce.languages.mir.model.fields import Field
from irreduce.languages.mir.model.function import OBJECT, TABLES, Function


def new_numbers(function: Function) -> dict[str, str]:
    """For those that are out of order, or have names."""
    in_order = {"%": [*function.definitions, *function.registers, *function.table("registers")]}
    in_order |= {TABLES[key]: [*function.table(key)] for key in TABLES if key != "registers"}
    in_order["%bb."] = [f"%bb.{block.number}" for block in function.blocks]
    return {
        old: new
        for prefix, names in in_order.items()
        for number, old in enumerate(dict.fromkeys(names))
        if old != (new := f"{prefix}{number}")
    }


def renumbered(function: Function) -> Function:
    names = new_numbers(function)
    ids = {
        item["id"].id: names[old].removeprefix(prefix)
        for key, prefix in TABLES.items()
        for old, item in function.table(key).items()
        if old in names
    }

    def field(old: Field) -> Field:
        is_register = old.value in names and "." not in old.value
        scalar = f"'{names[old.value]}'" if is_register else old.scalar
        return replace(old, scalar=ids.get(old.id, scalar))

    kinds = {names.get(n, n): k for n, k in function.kinds.items() if n in function.registers}
    function = replace(function, fields=function.fields.mapped(field), kinds=kinds)
    function = function.with_instructions(
        lambda i: i.with_registers(lambda r: r._replace(name=names.get(r.name, r.name)))
    )
    function = function.with_text(lambda text: OBJECT.sub(lambda at: names.get(at[0], at[0]), text))
    return flow.renumbered(function, {block.number: n for n, block in enumerate(function.blocks)})
