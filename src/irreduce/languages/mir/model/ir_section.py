"""The IR section, and what a machine function says of it."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from irreduce.core.program import Edit
from irreduce.languages.llvm.model import entity
from irreduce.languages.llvm.model.lexer import canonical, spelled, unquoted
from irreduce.languages.llvm.model.liveness import ALWAYS_ROOTS
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.mir.model.fields import Field
from irreduce.languages.mir.model.function import SYMBOL, Function
from irreduce.languages.mir.model.instruction import NAME

# A memory operand's pointer, a block's IR block, or the name that follows a number.
LOCAL = re.compile(
    rf"""(?P<address>blockaddress\([^)]*\))
    | (?P<before>\ (?:from|into|on)\ %ir\.|(?:ir-block-address-taken\ )?%ir-block\.)
      (?P<name>{NAME})(?P<after>\ [-+]\ \d+)?
    | (?P<object>%(?:bb|stack)\.\d+)\.[-\w.$]+""",
    re.VERBOSE,
)


def edited(module: Module, edits: Sequence[Edit], needed: Collection[str]) -> Module | None:
    """What the machine functions name stays for as long as they do, though no IR uses it."""
    named = {key for key in needed if key in module.entities}
    own = {k for k in module.roots if k not in named or module.entities[k].kind in ALWAYS_ROOTS}
    pinned = replace(
        module, source=None, edited=module.entities, edited_roots=frozenset(own | named)
    )
    if not (result := pinned.apply(edits)):
        return None
    new_keys = renames(module, result)
    loose = {new_keys.get(key, key) for key in named - own}
    return replace(result, edited_roots=result.roots - loose)


def renames(before: Module, after: Module) -> dict[str, str]:
    """New keys by old ones."""
    if before.original_names == after.original_names:
        return {}
    now = {after.original_names.get(key, key): key for key in after.entities}
    found = {key: now.get(before.original_names.get(key, key), key) for key in before.entities}
    return {old: new for old, new in found.items() if old != new}


def stubbed(module: Module, keys: Collection[str], keeps_header: bool) -> Module:
    """With nothing in these functions. A machine function needs a definition, not a declaration."""
    entities = dict(module.entities)
    for old in (function for function in module.functions if function.key in keys):
        text = f"define void {old.key}() {{\n  ret void\n}}"
        if keeps_header and old.header:
            end = "ret void" if old.header.return_type == "void" else "unreachable"
            text = f"{str(old.header).rstrip()} {{\n  {end}\n}}"
        entities[old.key] = entity.Function(old.kind, old.key, old.line, text)
    return replace(module, source=None, edited=entities, edited_roots=module.roots)


def detached(function: Function) -> Function:
    """It names no value or block of its IR function."""
    return _with_locals(function, lambda name: None)


def following(
    function: Function, before: Module, after: Module, keys: Mapping[str, str]
) -> Function:
    """With the IR's new names, and without those of the values that have gone."""
    old, new = (
        before.entities.get(function.key),
        after.entities.get(keys.get(function.key, function.key)),
    )
    function = renamed(function, keys)
    if not (old and new and new.is_parsed and new.text != old.text and (body := new.body)):
        return function
    # An entry block has a label only if the IR needs one.
    unlabelled = {
        block.label for block in body.blocks[:1] if f"\n{block.label[1:]}:" not in new.text
    }
    known = body.names - unlabelled
    return _with_locals(
        function, lambda name: n if (n := body.renamed.get(name, name)) in known else None
    )


def renamed(function: Function, keys: Mapping[str, str]) -> Function:
    """With new names for globals and metadata nodes, itself among them."""
    if keys.keys().isdisjoint(function.symbols):
        return function
    old = function.fields["name"]
    name = unquoted(keys[function.key][1:]) if function.key in keys else old.scalar
    fields = function.fields.mapped(lambda f: replace(f, scalar=name) if f is old else f)
    return replace(function, fields=fields).with_text(
        lambda text: SYMBOL.sub(lambda at: keys.get(canonical(at[0]), at[0]), text)
    )


def _with_locals(function: Function, rename: Callable[[str], str | None]) -> Function:
    def bare(name: str) -> str:
        return (rename(canonical(f"%{name}")) or "%")[1:]

    def mention(found: re.Match[str]) -> str:
        if not found["name"]:
            return found["address"] or found["object"]
        new = bare(found["name"])
        return new and found["before"] + new + (found["after"] or "")

    def field(old: Field) -> Field | None:
        if old.id not in allocas:
            return old
        return (
            replace(old, scalar=f"'{unquoted(new)}'") if (new := bare(spelled(old.value))) else None
        )

    allocas = {item["name"].id for item in function.fields["stack"].children}
    function = function.with_text(lambda text: LOCAL.sub(mention, text))
    blocks = (
        replace(b, name=(n := b.name and bare(b.name[1:])) and f".{n}") for b in function.blocks
    )
    return replace(function, blocks=tuple(blocks), fields=function.fields.mapped(field))
