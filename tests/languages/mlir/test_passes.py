"""Each pass, as before and after."""

import re
import subprocess
from textwrap import dedent

import pytest
from support import alone, corpus_bytes, edited, need

from irreduce.core.failure import Hints
from irreduce.languages.mlir.model.module import Module
from irreduce.languages.mlir.passes import PASSES

ROWS = {row.name: row for row in PASSES}


def module_of(text):
    return Module({"a.mlir": dedent(text).lstrip("\n").encode()}, "a.mlir")


def squeezed(text):
    return " ".join(text.split())


def made(name, text, hints=Hints()):  # noqa: B008
    return [squeezed(one.data.decode()) for one in alone(module_of(text), ROWS[name], hints)]


CHAIN = """
    func.func @f(%a: i32) -> i64 {
      %sum = arith.addi %a, %a : i32
      %0 = arith.extsi %sum : i32 to i64
      return %0 : i64
    }"""
LOOP = """
    func.func @f(%n: index, %x: f32) -> f32 {
      %r:2 = scf.for %i = %n to %n step %n iter_args(%k = %n, %y = %x) -> (index, f32) {
        %z = math.exp %y : f32
        scf.yield %i, %z : index, f32
      }
      return %r#1 : f32
    }"""
DIAMOND = """
    func.func @f(%c: i1, %a: i8) -> i8 {
      cf.cond_br %c, ^left, ^end(%a : i8)
    ^left:
      %b = arith.addi %a, %a : i8
      cf.br ^end(%b : i8)
    ^end(%r: i8):
      return %r : i8
    }"""
CALL = """
    func.func @g(%unused: f32) {
      %v = "my.make"() : () -> i8
      "my.use"(%v) : (i8) -> ()
      return
    }
    func.func @f(%x: f32) {
      call @g(%x) : (f32) -> ()
      return
    }"""
CASES = {
    "a used result becomes an argument": (
        "operations",
        CHAIN,
        "func.func @f(%a: i32, %sum: i32) -> i64 { %0 = arith.extsi %sum : i32 to i64 "
        "return %0 : i64 }",
    ),
    "what loses its last use is returned": (
        "operations",
        CHAIN,
        "func.func @f(%a: i32) -> i32 { %sum = arith.addi %a, %a : i32 return %sum : i32 }",
    ),
    "callers pass a new argument on": (
        "operations",
        CALL,
        'func.func @g(%unused: f32, %v: i8) { "my.use"(%v) : (i8) -> () return } '
        "func.func @f(%x: f32, %arg0: i8) { call @g(%x, %arg0) : (f32, i8) -> () return }",
    ),
    "outside a function a cast makes the value": (
        "operations",
        '%0 = "my.make"() : () -> i8\n"my.use"(%0) : (i8) -> ()',
        '%v0 = builtin.unrealized_conversion_cast to i8 "my.use"(%v0) : (i8) -> ()',
    ),
    "a generic function names its arguments twice": (
        "operations",
        '"func.func"() <{function_type = () -> (), sym_name = "f"}> ({\n'
        '%0 = "my.make"() : () -> i8\n"my.use"(%0) : (i8) -> ()\n"func.return"() : () -> ()\n'
        "}) : () -> ()",
        '"func.func"() <{function_type = (i8) -> (), sym_name = "f"}> ({ ^bb0(%arg0: i8): '
        '"my.use"(%arg0) : (i8) -> () "func.return"() : () -> () }) : () -> ()',
    ),
    "a function goes with its calls": ("symbols", CALL, "func.func @f(%x: f32) { return }"),
    "or becomes a declaration": (
        "bodies",
        CALL,
        "func.func private @g(%unused: f32) "
        "func.func @f(%x: f32) { call @g(%x) : (f32) -> () return }",
    ),
    "an argument goes from the calls too": (
        "arguments",
        CALL,
        'func.func @g() { %v = "my.make"() : () -> i8 "my.use"(%v) : (i8) -> () return } '
        "func.func @f(%x: f32) { call @g() : () -> () return }",
    ),
    "a result gives way to an operand": (
        "forward",
        CHAIN,
        "func.func @f(%a: i32) -> i64 { %0 = arith.extsi %a : i32 to i64 return %0 : i64 }",
    ),
    "a loop gives way to its body": (
        "hoist",
        LOOP,
        "func.func @f(%n: index, %x: f32) -> f32 { %z = math.exp %x : f32 return %z : f32 }",
    ),
    "a hoisted name does not clash with a sibling's": (
        "hoist",
        "func.func @f(%c: i1) {\nscf.if %c {\n%0 = my.a : i8\n} else {\n%0 = my.b : i8\n}\n"
        "scf.if %c {\n%0 = my.c : i8\n}\nreturn\n}",
        "func.func @f(%c: i1) { %1 = my.a : i8 scf.if %c { %0 = my.c : i8 } return }",
    ),
    "a loop carries less": (
        "carried",
        LOOP,
        "func.func @f(%n: index, %x: f32) -> f32 { "
        "%r = scf.for %i = %n to %n step %n iter_args(%y = %x) -> f32 { "
        "%z = math.exp %y : f32 scf.yield %z : f32 } return %r : f32 }",
    ),
    "a branch is decided": (
        "branches",
        DIAMOND,
        "func.func @f(%c: i1, %a: i8) -> i8 { cf.br ^end(%a : i8) ^end(%r: i8): return %r : i8 }",
    ),
    "a block joins its predecessor": (
        "merge-blocks",
        "func.func @f(%a: i8) -> i8 {\ncf.br ^end(%a : i8)\n^end(%r: i8):\nreturn %r : i8\n}",
        "func.func @f(%a: i8) -> i8 { return %a : i8 }",
    ),
    "a block loses an argument": (
        "block-arguments",
        DIAMOND,
        "func.func @f(%c: i1, %a: i8, %r: i8) -> i8 { cf.cond_br %c, ^left, ^end ^left: "
        "%b = arith.addi %a, %a : i8 cf.br ^end ^end: return %r : i8 }",
    ),
    "a mask goes": (
        "operands",
        "tt.store %p, %v, %mask : !tt.ptr<f16>",
        "tt.store %p, %v : !tt.ptr<f16>",
    ),
    "an attribute goes from all arguments": (
        "attributes",
        "tt.func @k(%p: i32 {tt.div = 16 : i32} loc(unknown), %q: i32 {tt.div = 16 : i32})",
        "tt.func @k(%p: i32 loc(unknown), %q: i32)",
    ),
    "a dimension shrinks with the numbers that repeat it": (
        "shapes",
        "#b = #my.warp<64>\n%r = tt.make_range {end = 64 : i32} : tensor<64xi32, #b>",
        "#b = #my.warp<64> %r = tt.make_range {end = 2 : i32} : tensor<2xi32, #b>",
    ),
    "weights go": (
        "constants",
        '%w = arith.constant dense<"0x0000803F00000040"> : tensor<2xf32>',
        "%w = arith.constant dense<1.0> : tensor<2xf32>",
    ),
    "locations take their aliases": (
        "locations",
        '#loc = loc("a.py":1:2)\nmy.op loc(#loc2)\n#loc2 = loc("x"(#loc))\n',
        "my.op",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_before_and_after(case):
    name, before, after = CASES[case]
    assert after in made(name, before)


def test_the_guess_follows_a_location_through_its_aliases():
    text = """
        func.func @f(%a: i8) {
          %0 = my.one %a : i8 loc(#loc1)
          %1 = my.two %0 : i8 loc(#loc3)
          return
        }
        #loc1 = loc("k.py":7:40)
        #loc2 = loc("k.py":7:4)
        #loc3 = loc("x"(#loc2))"""
    first = made("guess", text, Hints(quotes=('"/home/k.py":7:4',)))[0]
    assert re.findall(r"my\.\w+|#loc\d =", first) == ["my.two", "#loc2 =", "#loc3 ="]


def test_the_origin_has_only_the_lines_of_what_is_left():
    module = module_of(LOOP)
    hoisted = edited(module, list(ROWS["hoist"].edits(module, Hints())))
    tidied = edited(hoisted, list(ROWS["tidy"].edits(hoisted, Hints())))
    assert (tidied.origin().functions, tidied.origin().lines) == (("f",), {"a.mlir": (1, 3, 6, 7)})


@pytest.mark.parametrize("flags", [[], ["--mlir-print-op-generic"], ["--convert-scf-to-cf"]])
def test_structural_edits_keep_a_valid_module_valid(flags):
    need("mlir-opt-22")

    def run(text, *flags):
        return subprocess.run(["mlir-opt-22", *flags], input=text, capture_output=True)

    text = run(corpus_bytes("mlir-dead-values/model.mlir"), "--lower-affine", *flags).stdout
    module, candidates = Module({"a.mlir": text}, "a.mlir"), []
    names = "symbols bodies branches operations arguments results block-arguments hoist"
    for name in names.split():
        edits = list({edit.target: edit for edit in ROWS[name].edits(module, Hints())}.values())
        candidates += [edited(module, edits[start::3]) for start in range(3) if edits[start:]]
    texts = [candidate.data for candidate in candidates if candidate]
    assert len(texts) >= 15
    assert run(b"// -----\n".join(texts), "--split-input-file").stderr.decode() == ""


def test_an_alias_stays_while_an_unused_one_is_made_of_it():
    text = '#loc = loc("k.py":1:2)\n#loc1 = loc("x"(#loc))\nmy.op loc(#loc)\n'
    assert made("locations", text) == ['#loc = loc("k.py":1:2) #loc1 = loc("x"(#loc)) my.op']
