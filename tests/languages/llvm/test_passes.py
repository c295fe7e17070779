"""What each pass proposes, as before and after."""

import re
from pathlib import Path
from textwrap import dedent

import pytest

from irreduce.core.failure import Hints
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.passes import PASSES

BY_NAME = {p.name: p for p in PASSES}


def tidy(text):
    return "\n".join(line for line in dedent(text).splitlines() if line.strip())


def candidates(name, text, hints=None, broken=False):
    """The text that each of a pass's edits gives by itself."""
    module = Module.read("t.ll", dedent(text).encode(), is_broken=broken)
    results = (module.apply([edit]) for edit in BY_NAME[name].edits(module, hints or Hints()))
    return [tidy(result.text) for result in results if result]


def within(*instructions):
    lines = "".join(f"  {instruction}\n" for instruction in instructions)
    return f"define void @f(ptr %p) {{\n{lines}  ret void\n}}"


DIAMOND = """
    define i32 @f(i1 %c, i32 %x) {
    entry:
      br i1 %c, label %left, label %right
    left:
      %l = add i32 %x, 1
      br label %join
    right:
      br label %join
    join:
      %r = phi i32 [ %l, %left ], [ 7, %right ]
      ret i32 %r
    }"""
PROGRAM = """
    define void @work() {
      ret void
    }
    define i32 @main(i1 %c) {
      br i1 %c, label %busy, label %done
    busy:
      call void @work()
      br label %done
    done:
      ret i32 0
    }"""
INVOKE = """
    declare i32 @g()
    define i32 @f() personality ptr null {
      %x = invoke i32 @g()
              to label %ok unwind label %pad
    ok:
      ret i32 %x
    pad:
      %e = landingpad i8
              cleanup
      ret i32 1
    }"""
FENCES = "  fence acquire\n"
LONG = "define void @f() {{\n  %x = add i8 1, 1\n  {}\n" + FENCES + "  ret void\n}}"
FUNCLETS = """
    define void @f() personality ptr null {
      invoke void @f() to label %n unwind label %s
    s:
      %t = catchswitch within none [label %a, label %b] unwind to caller
    a:
      %x = catchpad within %t []
      unreachable
    b:
      %y = catchpad within %t []
      unreachable
    n:
      ret void
    }"""
DEBUG = """
    define void @f(i32 %x) !dbg !2 {
        #dbg_value(i32 %x, !3, !DIExpression(), !4)
      ret void, !dbg !4
    }
    !llvm.dbg.cu = !{!0}
    !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
    !1 = !DIFile(filename: "a.c", directory: "")
    !2 = distinct !DISubprogram(name: "f", unit: !0)
    !3 = !DILocalVariable(name: "x", scope: !2)
    !4 = !DILocation(line: 1, scope: !5)
    !5 = distinct !DILexicalBlock(scope: !2)"""

# A pass, its input, and one candidate that it must offer.
FIXTURES = [
    ("debug-info", DEBUG, "define void @f(i32 %x) {\n  ret void\n}"),
    (
        "function-bodies",
        """
        $g = comdat any
        @a = alias void (), ptr @g
        define linkonce_odr void @g() comdat personality ptr null {
          ret void
        }
        define void @f() {
          call void @g()
          call void @a()
          ret void
        }""",
        """
        declare void @a()
        declare void @g()
        define void @f() {
          call void @g()
          call void @a()
          ret void
        }""",
    ),
    ("unused", "%T = type { i8 }\n@a = global %T undef\n@b = global i1 0", "@b = global i1 0"),
    (
        "unused",
        "@0 = global i8 0\n@1 = global i8 1\n@p = global ptr @1",
        "@0 = global i8 1\n@p = global ptr @0",
    ),
    (
        "blocks",
        DIAMOND,
        """
        define i32 @f(i1 %c, i32 %x) {
        entry:
          br i1 %c, label %left, label %join
        left:
          %l = add i32 %x, 1
          br label %join
        join:
          %r = phi i32 [ %l, %left ], [ 7, %entry ]
          ret i32 %r
        }""",
    ),
    (
        "blocks",
        INVOKE,
        """
        declare i32 @g()
        define i32 @f() personality ptr null {
          %x = call i32 @g()
          br label %ok
        ok:
          ret i32 %x
        }""",
    ),
    (
        "blocks",
        """
        @t = constant [2 x ptr] [ptr blockaddress(@f, %1), ptr blockaddress(@f, %2)]
        define void @f() {
          indirectbr ptr @t, [label %1, label %2]
        1:
          ret void
        2:
          ret void
        }""",
        """
        @t = constant [2 x ptr] [ptr null, ptr blockaddress(@f, %v2)]
        define void @f() {
          indirectbr ptr @t, [label %v2]
        v2:
          ret void
        }""",
    ),
    (
        "allocas",
        """
        define i8 @f(i1 %c) {
        entry:
          %s = alloca i8
          store i8 1, ptr %s
          br i1 %c, label %set, label %get
        set:
          store i8 2, ptr %s
          br label %get
        get:
          %x = load i8, ptr %s
          ret i8 %x
        }""",
        """
        define i8 @f(i1 %c) {
        entry:
          br i1 %c, label %set, label %get
        set:
          br label %get
        get:
          %s.1 = phi i8 [ 1, %entry ], [ 2, %set ]
          ret i8 %s.1
        }""",
    ),
    (
        "instructions",
        "define i8 @f() {\n  %p = alloca i8\n  %x = load i8, ptr %p\n  ret i8 %x\n}",
        "define i8 @f(ptr %v4) {\n  %x = load i8, ptr %v4\n  ret i8 %x\n}",
    ),
    (
        "instructions",
        """
        %0 = type { i8 }
        define void @f(%0* %0) {
          %2 = load %0, %0* %0
          add i8 1, 2
          store %0 %2, %0* %0
          ret void
        }""",
        """
        %0 = type { i8 }
        define void @f(%0* %v0) {
          %v2 = load %0, %0* %v0
          store %0 %v2, %0* %v0
          ret void
        }""",
    ),
    (
        "merge-blocks",
        "define i8 @f() {\na:\n  br label %b\nb:\n  %x = phi i8 [ 3, %a ]\n  ret i8 %x\n}",
        "define i8 @f() {\n  ret i8 3\n}",
    ),
    ("module-data", 'target triple = "x"\nmodule asm "a ; b"', 'target triple = "x"'),
    (
        "tidy",
        'source_filename = "a"\ndefine internal void @_Z1fi(i32 %0) {\n  br label %2\n2:\n  ret void\n}',
        "define void @f() {\n  ret void\n}",
    ),
    ("effects", LONG.format("store i8 %x, ptr null"), LONG.format("")),
    (
        "arithmetic",
        LONG.format("%y = mul i8 3, %x\n  store i8 %y, ptr null"),
        LONG.format("store i8 %x, ptr null"),
    ),
    ("dead-code", LONG.format(""), "define void @f() {\n" + FENCES + "  ret void\n}"),
    ("kernel-list", "!nvvmir.version = !{}\n!a = !{}", "!a = !{}"),
    ("triple", 'target triple = "x"\nmodule asm "a ; b"', 'module asm "a ; b"'),
    (
        "routine",
        "define void @f() {\n" + "  store i8 0, ptr null\n" * 16 + "  fence acquire\n  ret void\n}",
        "define void @f() {\n  fence acquire\n  ret void\n}",
    ),
    (
        "metadata-fields",
        '!n = !{!0}\n!0 = !DIBasicType(name: "a, b", size: 8)',
        "!n = !{!0}\n!0 = !DIBasicType(size: 8)",
    ),
    (
        "attributes",
        "define void @f(ptr align 8 %p) {\n  ret void\n}",
        "define void @f(ptr %p) {\n  ret void\n}",
    ),
    ("attributes", "declare void @f() #0\nattributes #0 = { cold }", "declare void @f() cold"),
    (
        "inline",
        """
        define i8 @g(i8 %x) {
          %y = add i8 %x, 1
          ret i8 %y
        }
        define i8 @f(i8 %y) {
          %z = call i8 @g(i8 %y)
          ret i8 %z
        }""",
        "define i8 @f(i8 %y) {\n  %y.1 = add i8 %y, 1\n  ret i8 %y.1\n}",
    ),
    (
        "skip-operands",
        "define i8 @f(i8 %x) {\n  %y = shl i8 %x, 0\n  ret i8 %y\n}",
        "define i8 @f(i8 %x) {\n  ret i8 %x\n}",
    ),
    (
        "branches",
        DIAMOND,
        """
        define i32 @f(i1 %c, i32 %x) {
          br label %right
        right:
          br label %join
        join:
          %r = phi i32 [ 7, %right ]
          ret i32 %r
        }""",
    ),
    (
        "branches",
        """
        define void @f(i8 %x) {
          switch i8 %x, label %a [
            i8 1, label %b
            i8 2, label %a
          ]
        a:
          ret void
        b:
          ret void
        }""",
        "define void @f(i8 %x) {\n  switch i8 %x, label %a [ i8 2, label %a ]\na:\n  ret void\n}",
    ),
    (
        "parameters",
        "declare i8 @g(i8, i16)\ndefine void @f() {\n  %x = call i8 @g(i8 1, i16 2)\n  ret void\n}",
        "declare i8 @g(i16)\ndefine void @f() {\n  %x = call i8 @g(i16 2)\n  ret void\n}",
    ),
    (
        "arguments",
        "declare signext i8 @g()\ndefine i8 @f() {\n  %x = call signext i8 @g()\n  ret i8 %x\n}",
        "declare void @g()\ndefine i8 @f(i8 %v3) {\n  call void @g()\n  ret i8 %v3\n}",
    ),
    (
        "parameters",
        "define void @k(i8 %x) {\n  ret void\n}\n!n = !{!0}\n!0 = !{void (i8)* @k}",
        "define void @k() {\n  ret void\n}\n!n = !{!0}\n!0 = !{void ()* @k}",
    ),
    (
        "globals",
        "@a = global i1 0\n@b = global i1 0\n@llvm.used = appending global [2 x ptr] [ptr @a, ptr @b]",
        "@b = global i1 0\n@llvm.used = appending global [1 x ptr] [ptr @b]",
    ),
    (
        "initializers",
        "@a = internal constant i8 5, align 4\n@p = global ptr @a",
        "@a = external constant i8\n@p = global ptr @a",
    ),
    (
        "initializers",
        '@a = global { [1 x i8], ptr } { [1 x i8] c"a", ptr getelementptr (i8, ptr @a, i64 8) }',
        "@a = global ptr @a",
    ),
    ("initializer-members", "@a = global [2 x i8] [i8 1, i8 2]", "@a = global [1 x i8] [i8 2]"),
    ("initializer-members", "@a = global [1 x i8] [i8 2]", "@a = global i8 2"),
    (
        "initializer-members",
        "@a = global {i8, i8} {i8 1, i8 2}",
        "@a = global {i8, i8} {i8 0, i8 2}",
    ),
    (
        "unused",
        "@a = global i8 0\n@llvm.used = appending global [1 x ptr] [ptr @a]",
        "@a = global i8 0",
    ),
    ("dead-users", "@a = global i8 0\n" + within("store i8 1, ptr @a"), "@a = global i8 0"),
    (
        "merge-variables",
        "@a = global ptr @b\n@b = global ptr @c\n@c = global ptr @a\n@root = alias ptr, ptr @a",
        "@a = global ptr @b\n@b = global ptr @a\n@root = alias ptr, ptr @a",
    ),
    (
        "pool-memory",
        "@a = addrspace(3) global [2 x i16] undef\n@b = addrspace(3) global { i8, i32 } undef",
        "@a = addrspace(3) global [12 x i8] undef",
    ),
    (
        "pool-slots",
        within("%a = alloca [2 x i64]", "%b = alloca [3 x i64]", "store i8 0, ptr %b"),
        within("%a = alloca [5 x i64]", "store i8 0, ptr %a"),
    ),
    (
        "constant-values",
        within("%x = load i8, ptr %p", "store i8 %x, ptr %p"),
        within("store i8 0, ptr %p"),
    ),
    (
        "chain-branches",
        "define void @f(i1 %c) {\n  br i1 %c, label %a, label %b\n"
        "a:\n  fence acquire\n  ret void\nb:\n  fence release\n  ret void\n}",
        "define void @f(i1 %c) {\n  br label %a\n"
        "a:\n  fence acquire\n  br label %b\nb:\n  fence release\n  ret void\n}",
    ),
    ("operands", within("%x = shl i8 1, 7"), within("%x = shl i8 1, 1")),
    ("operands", within("%x = sdiv i8 1, 7"), within("%x = sdiv i8 1, 2")),
    (
        "expressions",
        "@a = addrspace(3) global i8 0\n"
        + within("store i8 0, ptr addrspacecast (ptr addrspace(3) @a to ptr)"),
        "@a = addrspace(3) global i8 0\n" + within("store i8 0, ptr addrspace(3) @a"),
    ),
    (
        "expressions",
        within("%x = call i8 inttoptr (i64 4711 to ptr)(ptr %p)"),
        within("call void inttoptr (i64 1 to ptr)()"),
    ),
    ("target", 'target triple = "riscv64-unknown-unknown"', 'target triple = "riscv64"'),
    ("target", 'target datalayout = "e-i64:64-n32"', 'target datalayout = "e-n32"'),
    (
        "kernel-list",
        within() + '\n!nvvm.annotations = !{!0}\n!0 = !{ptr @f, !"kernel", i32 1}',
        within().replace("define", "define ptx_kernel"),
    ),
    ("members", "@a = external global [4294967296 x i8]", "@a = external global [1 x i8]"),
    (
        "intrinsics",
        "declare void @llvm.trap()\n" + within("call void @llvm.trap()"),
        within("call void @llvm.trap()"),
    ),
    (
        "types",
        "%T = type { %T1 }\n%T1 = type { i8 }\n@a = external global %T",
        "%T1 = type { i8 }\n@a = external global { %T1 }",
    ),
    ("widths", within("%i64 = add i64 1, 1"), within("%i64 = add i32 1, 1")),
    ("types", within("%a = alloca { i8, [3 x i32] }"), within("%a = alloca [16 x i8]")),
    (
        "members",
        "%T = type { i8, i16 }\n@a = global %T { i8 1, i16 2 }\n"
        + within("%x = getelementptr inbounds %T, ptr %p, i32 0, i32 1"),
        "%T = type { i16 }\n@a = global %T { i16 2 }\n"
        + within("%x = getelementptr inbounds %T, ptr %p, i32 0, i32 0"),
    ),
    (
        "members",
        '@a = global { [3 x i8] } { [3 x i8] c"\\0Abc" }',
        '@a = global { [1 x i8] } { [1 x i8] c"\\0A" }',
    ),
    (
        "members",
        within("%x = fptosi <3 x half> <half 1.0, half 2.0, half 3.0> to <3 x i8>"),
        within("%x = fptosi <2 x half> <half 1.0, half 2.0> to <2 x i8>"),
    ),
    (
        "names",
        "$_ZN5group = comdat any\n@a = global i8 0, comdat($_ZN5group)",
        "$c = comdat any\n@a = global i8 0, comdat($c)",
    ),
    (
        "to-returns",
        "define void @f(ptr %p) {\n  %x = load i8, ptr %p\n  store i8 %x, ptr %p\n  ret void\n}",
        "define i8 @f(ptr %p) {\n  %x = load i8, ptr %p\n  ret i8 %x\n}",
    ),
    (
        "metadata-nodes",
        "!n = !{!0}\n!0 = distinct !{!0, !1}\n!1 = !{!0}",
        "!n = !{!0}\n!0 = distinct !{!0}",
    ),
    (
        "phi-entries",
        "define void @f() {\na:\n  br label %b\nb:\n  %x = phi i8 [ 1, %a ], [ 2, %b ]\n  ret void\n}",
        "define void @f() {\n  br label %b\nb:\n  %x = phi i8 [ 2, %b ]\n  ret void\n}",
    ),
    (
        "operands",
        "define void @f() {\n  call void null(i8 1)\n  ret void\n}",
        "declare void @callee(i8)\ndefine void @f() {\n  call void @callee(i8 1)\n  ret void\n}",
    ),
    (
        "operands",
        "define double @f() {\n  ret double 2.500000e+00\n}",
        "define double @f() {\n  ret double 2.5\n}",
    ),
    (
        "sink",
        "define i8 @f() {\n  %x = add i8 1, 1\n  br label %b\nb:\n  ret i8 %x\n}",
        "define i8 @f() {\n  br label %b\nb:\n  %x = add i8 1, 1\n  ret i8 %x\n}",
    ),
    ("types", "%T = type { i8, i1 }\n@a = external global %T", "@a = external global { i8, i1 }"),
    (
        "opcodes",
        "define i8 @f(i8 %x) {\n  %y = udiv exact i8 %x, 3\n  ret i8 %y\n}",
        "define i8 @f(i8 %x) {\n  %y = mul i8 %x, 3\n  ret i8 %y\n}",
    ),
    (
        "strings",
        'declare void @f() "target-features"="+a,+b"',
        'declare void @f() "target-features"="+b"',
    ),
    (
        "names",
        'define i8 @f(i8 %0, i8 %"a b", i8 %size) {\n  ret i8 %0\n}',
        "define i8 @f(i8 %a, i8 %b, i8 %size) {\n  ret i8 %a\n}",
    ),
    (
        "branches",
        FUNCLETS,
        """
        define void @f() personality ptr null {
          invoke void @f() to label %n unwind label %s
        s:
          %t = catchswitch within none [label %b] unwind to caller
        b:
          %y = catchpad within %t []
          unreachable
        n:
          ret void
        }""",
    ),
    ("names", "declare void @_ZN3foo3barEv()", "declare void @f()"),
    ("lone-entities", "@a = global ptr @b\n@b = global i1 0", "@b = global i1 0"),
]


@pytest.mark.parametrize(("name", "before", "after"), FIXTURES, ids=[f[0] for f in FIXTURES])
def test_pass_offers(name, before, after):
    assert tidy(after) in candidates(name, before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%x = add nuw nsw i8 1, 1", ["%x = add nsw i8 1, 1", "%x = add nuw i8 1, 1"]),
        ("%x = fcmp fast olt half 1.0, 1.0", ["%x = fcmp olt half 1.0, 1.0"]),
        (
            "%x = atomicrmw volatile max ptr %p, i8 1 acquire",
            ["%x = atomicrmw max ptr %p, i8 1 acquire"],
        ),
        (
            'store atomic i8 0, ptr %p syncscope("x") release, align 1',
            ["store atomic i8 0, ptr %p release, align 1"],
        ),
        ('call void %p() [ "deopt"(i8 1) ]', ["call void %p()"]),
        ("call void %p(ptr byval(i8) %p)", ["call void %p(ptr %p)"]),
        ("store i8 0, ptr %p, !nontemporal !{}", ["store i8 0, ptr %p"]),
    ],
)
def test_attributes_drops_the_optional_words_and_keeps_the_rest(before, after):
    function = "define void @f(ptr %p) {{\n  {}\n  ret void\n}}".format
    assert candidates("attributes", function(before)) == list(map(function, after))


def test_focus_keeps_the_function_that_holds_the_quoted_instruction():
    hints = Hints(quotes=("%l = add i32 %x, 1, !dbg !99",))
    assert candidates("focus", PROGRAM + DIAMOND, hints)[0] == tidy(DIAMOND)


def test_what_the_verifier_quotes_is_spared_until_the_end():
    hints = Hints(quotes=("%l = add i32 %x, 1",))
    assert all("%l = add" in text for text in candidates("instructions", DIAMOND, hints, True))
    assert all("%l = add" not in t for t in candidates("quoted-instructions", DIAMOND, hints, True))


def calls_to_enzyme(name):
    texts = candidates(name, Path(__file__).with_name("autodiff.ll").read_text())
    calls = (re.search(r"call void .*@__enzyme_autodiff\((.*)\)", text)[1] for text in texts)
    return [re.sub(r'metadata !"enzyme_(\w+)"', r"\1", call) for call in calls]


def test_derivative_root_differentiates_a_callee_or_keeps_the_activities():
    assert calls_to_enzyme("derivative-root") == [
        "ptr @square, double 0.0",
        "ptr @energy, const, ptr null, dup, ptr null, ptr null, double 0.0",
    ]


def test_derivative_arguments_go_with_their_parameter():
    assert calls_to_enzyme("derivative-arguments") == [
        "ptr @energy, const, ptr null, const, ptr null, double 0.0",
        "ptr @energy, const, ptr null, dup, ptr null, ptr null",
        "ptr @energy, const, ptr null, double 0.0",
        "ptr @energy, dup, ptr null, ptr null, double 0.0",
    ]


def test_every_pass_has_a_fixture():
    apart = {
        "focus",
        "quoted-instructions",
        "derivative-root",
        "derivative-arguments",
        "tables",
        "mistyped-values",
    }
    assert {*(name for name, _, _ in FIXTURES), *apart} == set(BY_NAME)


def test_repair_does_not_heal_a_phi_that_lacks_an_entry():
    lacking = DIAMOND.replace(", [ 7, %right ]", "")
    (without_right,) = (text for text in candidates("blocks", lacking) if "right:" not in text)
    assert "br i1 %c, label %left, label %join" in without_right
    assert "phi i32 [ %l, %left ]\n" in without_right


def test_the_debug_version_flag_stays_while_debug_info_does():
    flagged = (
        DEBUG + '\n    !llvm.module.flags = !{!6}\n    !6 = !{i32 2, !"Debug Info Version", i32 3}'
    )
    assert candidates("module-data", flagged)
    assert all("Debug Info Version" in text for text in candidates("module-data", flagged))


def test_a_store_is_not_sunk_to_an_instruction_that_has_a_string():
    text = 'define void @f() {\n  store i8 0, ptr null\n  br label %b\nb:\n  call void asm "", ""()\n  ret void\n}'
    assert candidates("sink", text) == []


def test_a_phi_becomes_only_a_value_that_is_defined_on_every_way_to_it():
    returns = [text.split("\n")[-2] for text in candidates("skip-operands", DIAMOND)]
    assert "  ret i32 7" in returns
    assert "  ret i32 %l" not in returns


@pytest.mark.parametrize("name", ["blocks", "merge-blocks"])
def test_an_invoke_never_comes_to_return_to_its_own_block(name):
    loop = """
        define void @f() personality ptr null {
          br label %head
        head:
          br label %body
        body:
          invoke void @f() to label %head unwind label %pad
        pad:
          %caught = landingpad i8 cleanup
          ret void
        }"""
    with_invoke = [text for text in candidates(name, loop) if "invoke" in text]
    assert any(text.count("ret void") == 2 for text in with_invoke)
    assert not any(re.search(r"(\w+):\n  invoke .* to label %\1 ", text) for text in with_invoke)


def test_a_long_initializer_is_listed_by_runs_and_never_tokenized():
    table = "@a = global [20000 x i32] [" + ", ".join(f"i32 {i}" for i in range(20000)) + "]"
    module = Module.read("t.ll", table.encode())
    edits = list(BY_NAME["tables"].edits(module, Hints()))
    assert (len(edits), module.entities["@a"].variable.tokens.count) == (128, 10)
    assert module.apply(edits[2:3]).text.startswith("@a = global [10000 x i32] [i32 10000, ")


def test_the_size_of_deeply_nested_types_is_found_or_given_up():
    nested = "".join(f"%t{i} = type {{ %t{i + 1}, %t{i + 1} }}\n" for i in range(400))
    layouts = Module.read("t.ll", f"{nested}%t400 = type {{ i8 }}\n".encode()).layouts
    assert (layouts.of("%t360").size, layouts.of("%t0")) == (1 << 40, None)


def test_a_value_of_the_wrong_type_stays_wrong_as_a_parameter():
    before = within("%x = and i64 1, 1", "store i32 %x, ptr %p")
    (after,) = candidates("mistyped-values", before, broken=True)
    assert re.match(r"define void @f\(ptr %p, i64 (%\w+)\) {\n  store i32 \1,", after)


def test_a_triple_keeps_its_system():
    assert candidates("target", 'target triple = "x86_64-unknown-linux-gnu"') == []


def test_an_attribute_before_a_constant_expression_goes_alone():
    address = "getelementptr inbounds (i8, ptr @a, i64 1)"
    before = within(f"call void %p(ptr noundef {address})")
    assert candidates("attributes", before) == [before.replace("noundef ", "")]
