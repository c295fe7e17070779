"""Operations and values are found in any dialect's syntax."""

import random

import pytest
from support import corpus_bytes

from irreduce.core.failure import Hints, Place
from irreduce.languages.mlir.model import locations
from irreduce.languages.mlir.model.module import Module
from irreduce.languages.mlir.model.types import type_of
from irreduce.languages.mlir.passes import PASSES

ODD_SYNTAX = """\
#layout = #my.layout<{order = [1,
  0]}>
my.func public @f(%a: tensor<?xf32>{%n} {my.hint} loc("a"), %n: index) {
  %r:2 = my.while(%i = %a, %j = %n) : tensor<?xf32>, index
  cond {
    my.return %j : index  // my.comment {
  } do {
    %s = my.scale %i {by = "}"}
        into %a : tensor<?xf32>{%n}
    my.return %s, %j : tensor<?xf32>, index
  } {my.unit} loc(fused["x":1:2, callsite("f" at "g")])
  my.forall (%s) in (%r#1) { my.yield }
  use %r#0
  return
}
"""


def tree_of(text):
    return Module({"a.mlir": text.encode()}, "a.mlir").tree


def test_an_operation_may_span_lines_and_hold_braces_that_are_no_regions():
    tree = tree_of(ODD_SYNTAX)
    assert [(op.name, len(op.regions)) for op in tree.operations] == [
        *[("my.func", 1), ("my.while", 2), ("my.return", 0), ("my.scale", 0), ("my.return", 0)],
        *[("my.forall", 1), ("my.yield", 0), ("use", 0), ("return", 0)],
    ]
    assert [name for name, _ in tree.aliases] == ["#layout"]


def test_custom_syntax_names_arguments_outside_its_regions():
    _, loop, *_, forall, _, use, _ = tree_of(ODD_SYNTAX).operations
    assert [(v.name, v.initial.name) for v in loop.bindings] == [("%i", "%a"), ("%j", "%n")]
    assert [value.name for value in forall.bindings] == ["%s"]
    assert (forall.uses[0].value, use.uses[0].value) == (loop.results[1], loop.results[0])


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("arith.cmpi slt, %a, %b : tensor<8x1xi32, #blocked>", "tensor<8x1xi1, #blocked>"),
        ("tt.load %p, %m : tensor<8x!tt.ptr<f16>> loc(#loc1)", "tensor<8xf16>"),
        ("tt.addptr %p, %i : !tt.ptr<f16>, i32", "!tt.ptr<f16>"),
        ("tt.dot %a, %b, %c : tensor<1xf16> * tensor<2xf16> -> tensor<3xf32>", "tensor<3xf32>"),
        ("arith.truncf %a {note = 1 : i32} : f32 to f16", "f16"),
        ("arith.select %c, %a, %b : tensor<2xi1>, tensor<2xf32>", "tensor<2xf32>"),
        ("memref.load %m[%i] : memref<4x?xvector<2xf32>, 3>", "vector<2xf32>"),
        ("arith.constant true", "i1"),
        ("scf.for %i = %a to %b step %c iter_args(%x = %y) -> (f32) : i32 {\n}", "f32"),
        ('"my.op"(%a) <{k = 1 : i8}> : (i1) -> !my.type<"a b">', '!my.type<"a b">'),
        ("my.op %a", None),
    ],
)
def test_the_type_of_a_result(operation, expected):
    assert type_of(tree_of(f"%r = {operation}\n").operations[0].results[0], {}) == expected


def test_damaged_text_is_read_and_edited_without_an_exception():
    whole, chance = corpus_bytes("mlir-dead-values/model.mlir"), random.Random(1)
    for _ in range(40):
        start = chance.randrange(len(whole))
        text = bytearray(whole[start : start + 900])
        for _ in range(4):
            text.insert(chance.randrange(len(text) + 1), chance.choice(b'(){}<>"%^:,\n\xff'))
        module = Module({"a.mlir": bytes(text)}, "a.mlir")
        for row in PASSES:
            edits = {edit.target: edit for edit in row.edits(module, Hints())}
            made = module.apply(list(edits.values()))
            assert made is None or made.sort_key


def test_a_location_is_followed_through_its_aliases():
    text = (
        b'"a.b"() : () -> () loc(#both)\n"a.c"() : () -> () loc("other.py":1:1)\n'
        b'#in = loc("lib.py":3:1)\n#at = loc("k.py":7:2)\n#both = loc(callsite(#in at #at))\n'
    )
    found = locations.places(Module({"a.mlir": text}, "a.mlir"), {1})
    assert list(found) == [(Place("lib.py", 3), Place("k.py", 7))]
