"""Passes on what is not an operation: attributes, shapes, aliases, locations, comments, names."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mlir.model import aliases, lists
from irreduce.languages.mlir.model.draft import Draft, Replacement
from irreduce.languages.mlir.model.lexer import Range, outline, split
from irreduce.languages.mlir.model.lists import Items
from irreduce.languages.mlir.model.module import DIMENSION, Module, Rewrite
from irreduce.languages.mlir.model.tree import Operation, Region, Tree
from irreduce.source.passes.text import RULE

# An operation that has one of these cannot do without it.
ESSENTIAL = re.compile(
    r"function_type|sym_name|value|callee|predicate|indexing_maps|iterator_types|static_\w+"
    r"|operand(?:SegmentSizes|_segment_sizes)|start|end|axis|permutation_map"
)
DICTIONARY = re.compile(r"(?:\s*\battributes)?\s*(<)?\{(?=\s*[\"\w])")
ELEMENTS = re.compile(r'\bdense(?:<(?:"_*"|\[[^<>]*\])>|_resource<[^<>]*>)(?=(?:\s*:\s*(\S*))?)')
FLOAT = re.compile(r"[<x][bt]?f\d")
# One is the simplest, but often a special case. Tiles and warps need more.
SMALL_DIMENSIONS = (1, 2, 16)
NUMBERED = re.compile(r"(%arg|%)\d+(?![\w$.-])")


def attributes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an attribute from all operations that have it."""
    for name, places in _attributes(module).items():
        yield Rewrite(("attribute", name), None, partial(_drop, places=places))


def single_attributes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an attribute from one operation or argument."""
    for places in _attributes(module).values():
        for items, index in places if len(places) > 1 else ():
            make = partial(_drop, places=[(items, index)])
            yield module.rewrite("attribute", items.items[index], make)


def constants(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace a constant's many elements with one."""
    for found in ELEMENTS.finditer(module.outline.code):
        code = module.outline.code
        # A global has its type first.
        its_type = found[1] or code[code.rfind("\n", 0, found.start()) + 1 : found.start()]
        one = "dense<1.0>" if FLOAT.search(its_type) else "dense<1>"
        target = ("elements", module.mark(module.entry, found.start()))
        yield module.replacing(target, [(Range(*found.span()), (one,))])


def resources(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the data at the end of the file, but not a reproducer's pipeline."""
    tree = module.outline
    for span in tree.metadata:
        inside = Range(span.start + len("{-#"), span.end - len("#-}"))
        items = Items(tree.lines_of(span), split(tree.code, inside), "{-#\n  ", "\n#-}\n", "")
        for index, item in enumerate(items.items):
            if not (module.carries_pipeline and "mlir_reproducer" in item.of(tree.code)):
                yield module.rewrite("resources", item, partial(_drop, places=[(items, index)]))


def shapes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make a dimension smaller in all types, and the same number in their operations."""
    tree, places = module.outline, dict[int, list[Range]]()
    for found in DIMENSION.finditer(tree.code):
        places.setdefault(int(found[0]), []).append(Range(*found.span()))
    for size, spans in sorted(places.items(), reverse=True):
        number = re.compile(rf"(?<![\w.%#^@$-]){size}(?![\w.])")
        shaped = (op for op in tree.operations if re.search(rf"[<x]{size}x", op.head))
        numbers = [op.place(found) for op in shaped for found in number.finditer(op.head)]
        for small in (small for small in SMALL_DIMENSIONS if small < size):
            changes = [(span, (str(small),)) for span in spans + numbers]
            yield module.replacing(("dimension", size), changes, small)


def unused_aliases(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an alias that the input did not use either."""
    tree, unused = module.outline, aliases.unused(module.outline)
    for name, span in reversed(tree.aliases):
        if name in unused:
            yield module.replacing(("alias", name), [(tree.lines_of(span), ())])


def locations(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove all locations, which takes their aliases too."""
    if spans := module.outline.locations:
        yield module.replacing("locations", ((span, ()) for span in spans))


def comments(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove all comments; or keep the rules of `--split-input-file`; or expectations too."""
    tree = module.outline
    spans = [span for span in tree.comments if not RULE.match(module.data[slice(*span)].lstrip())]
    plain = [span for span in spans if "expected-" not in span.of(tree.text)]
    for variant, chosen in enumerate([tree.comments, spans, plain]):
        if cuts := [(tree.lines_of(span), ()) for span in chosen]:
            yield module.replacing("comments", cuts, variant)


def tidy(module: Module, hints: Hints) -> Iterator[Edit]:
    """Number values and blocks from zero, indent by depth, and remove blank lines."""
    tree, changes = module.outline, list[Replacement]()
    scopes = [f.span for f in tree.functions if not f.function] or [Range(0, len(tree.code))]
    for scope in scopes:
        numbers, names = {stem: count() for stem in ("%arg", "%")}, dict[str, str]()
        for found in NUMBERED.finditer(tree.code, *scope):
            if found[0] not in names:
                names[found[0]] = f"{found[1]}{next(numbers[found[1]])}"
            if names[found[0]] != found[0]:  # The sigil stays, and so does its origin.
                changes.append((Range(found.start() + 1, found.end()), (names[found[0]][1:],)))
    for operation in tree.operations:
        changes += (change for region in operation.regions for change in _labels(tree, region))
        starts = [operation.span.start, *(block.header.start for block in operation.blocks)]
        starts += (region.span.end - 1 for region in operation.regions)
        for start in starts:
            line = tree.text.rfind("\n", 0, start) + 1
            if not tree.text[line:start].strip():
                changes.append((Range(line, start), ("  " * len([*operation.ancestors()]),)))
    changes += ((Range(*b.span()), ()) for b in re.finditer(r"(?m)^[ \t\r]*\n", tree.text))
    yield module.replacing("tidy", changes)


def _labels(tree: Tree, region: Region) -> Iterator[Replacement]:
    if all(re.fullmatch(r"(?:\^bb\d+)?", block.label) for block in region.blocks):
        numbers = {block.label: str(number) for number, block in enumerate(region.blocks)}
        for block in region.blocks:
            own = Range(block.header.start, block.header.start + len(block.label))
            for span in (own, *(block.terminator.successors if block.terminator else ())):
                if (label := span.of(tree.code)) and label in numbers:
                    yield Range(span.start + len("^bb"), span.end), (numbers[label],)


def _attributes(module: Module) -> dict[str, list[tuple[Items, int]]]:
    places: dict[str, list[tuple[Items, int]]] = {}
    for operation in module.tree.operations:
        for items in _dictionaries(operation):
            for index, item in enumerate(items.items):
                name = item.of(module.tree.text).partition("=")[0].strip()
                if not ESSENTIAL.fullmatch(name):
                    places.setdefault(name, []).append((items, index))
    return places


def _dictionaries(operation: Operation) -> Iterator[Items]:
    """Its own, and those of its arguments and results. Not those inside a type or an attribute."""
    head, code, end = operation.head, operation.tree.code, 0
    for found in DICTIONARY.finditer(head):
        before = head[end : found.start()].replace("->", "")
        is_nested = before.count("<") > before.count(">") or (found[1] and found[0][0] == "<")
        braces = re.match(r"\{_*\}", outline(head[found.end() - 1 :]))
        is_a_value = before.rstrip().endswith(("=", "[", ","))
        if found.start() < end or is_nested or is_a_value or not braces:
            continue
        end = found.end() - 1 + braces.end()
        inside = lists.bracketed(code, Range(operation.place(found).end - 1, operation.start + end))
        whole = Range(operation.place(found).start, inside.whole.end + bool(found[1]))
        yield Items(whole, inside.items, found[0], "}>" if found[1] else "}", "")


def _drop(draft: Draft, places: list[tuple[Items, int]]) -> None:
    for items, index in places:
        draft.drop(items, index)
