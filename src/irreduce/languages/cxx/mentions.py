"""What C++ uses without naming it, and what it names without needing it."""

import re

COROUTINE = frozenset(
    b"coroutine_traits coroutine_handle from_address promise_type get_return_object "
    b"initial_suspend final_suspend unhandled_exception return_void return_value yield_value "
    b"await_transform await_ready await_suspend await_resume".split()
)
ORDERINGS = frozenset({b"strong_ordering", b"weak_ordering", b"partial_ordering"})
# The compiler itself looks these names up, for the syntax beside them.
IMPLIED = (
    (rb"co_(?:await|yield|return)\b", COROUTINE),
    (rb"for\s*\([^;{}]*[^:]:[^:]", frozenset({b"begin", b"end", b"initializer_list"})),
    (rb"auto[\s&]*\[", frozenset(b"get tuple_size tuple_element type value".split())),
    (rb"<=>", ORDERINGS | frozenset(b"less equal equivalent greater unordered".split())),
    (rb"typeid\b", frozenset({b"type_info"})),
    (rb"__builtin_source_location", frozenset({b"source_location", b"__impl"})),
)
IMPLYING = re.compile(b"|".join(b"(%s)" % pattern for pattern, _ in IMPLIED))
# It also counts the fields of these classes.
KNOWN_LAYOUT = ORDERINGS | {b"initializer_list", b"__impl"}

CLASS_TEMPLATE = re.compile(
    rb">\s*(?:class|struct)\s+(?:__attribute__\s*\(\(.*?\)\)\s*)?(\w+)\s*[:{;]"
)
PIECE = re.compile(rb"\w+|::|->|\S")


def class_templates(data: bytes) -> frozenset[bytes]:
    """Those whose objects come to be only where something names them."""
    return frozenset(CLASS_TEMPLATE.findall(data)) - KNOWN_LAYOUT


def matched_templates(head: bytes, name: bytes) -> set[bytes]:
    """The templates of which a declaration takes an instance, or defines a member.

    `operator==(const list<T> &, const list<T> &)`, `struct hash<list<T>>` and `list<T>::clear()`
    all mention `list`, but none is of use in a program that has no list.
    """
    found, tokens = set(), PIECE.findall(head)
    opened: list[tuple[bytes, bytes]] = []
    """Each bracket that is open, with the word before it."""
    is_default = False
    for at, token in enumerate(tokens):
        if token in (b"<", b"("):
            opened.append((token, tokens[at - 1] if at else b""))
        elif token == b")" or (token == b">" and opened and opened[-1][0] == b"<"):
            bracket, word = opened.pop() if opened else (b"", b"")
            following = tokens[at + 1 : at + 4]
            if not opened and bracket == b"(" and word == name:
                break
            if bracket != b"<":
                continue
            if following[:1] != [b"::"]:
                is_own_list = len(opened) == 1 and opened[0][1] == name and not is_default
                found |= {word} if is_own_list else set()
            elif not opened and following[1:] == [name, b"("]:
                found.add(word)
        elif len(opened) == 1 and token in (b"=", b","):
            is_default = token == b"=" and opened[0][0] == b"("
    return found
