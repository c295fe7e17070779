import pytest

from irreduce.core.failure import Place
from irreduce.languages.llvm.gpu.scan import Rule, scan
from irreduce.languages.llvm.model import locations
from irreduce.languages.llvm.model.module import Module

PTX, AMD, METAL = "nvptx64-nvidia-cuda", "amdgcn-amd-amdhsa", "air64-apple-macosx"
CALLEES = """ijl_apply_generic jl_invoke tojlinvoke3 ijl_get_binding_or_error ijl_load_and_lookup
jl_get_binding_value_seqcst jl_f_tuple julia.safepoint llvm.trap __nv_sin malloc air.sin""".split()
NAME = "getelementptr ([4 x i8], [4 x i8]* @name, i64 0, i64 0)"


def found(instruction, triple=PTX, function="f"):
    text = "\n".join(
        [
            f'target triple = "{triple}"',
            '@name = constant [4 x i8] c"cos\\00"',
            *(f"declare void @{callee}()" for callee in CALLEES),
            "define void @helper() {\n  ret void\n}",
            f"define void @{function}(ptr %p) {{\n  {instruction}\n  ret void\n}}",
        ]
    )
    return [(f.rule, f.callee) for f in scan(Module.read("m.ll", text.encode()))]


@pytest.mark.parametrize(
    ("instruction", "rule", "callee"),
    [
        ("call void @ijl_apply_generic()", Rule.DYNAMIC_CALL, ""),
        ("call void @jl_invoke()", Rule.DYNAMIC_CALL, ""),
        ("call void @tojlinvoke3()", Rule.DYNAMIC_CALL, ""),
        ("call void @ijl_get_binding_or_error()", Rule.UNDEFINED_NAME, ""),
        ("call void @jl_get_binding_value_seqcst()", Rule.UNDEFINED_NAME, ""),
        ("call void @ijl_load_and_lookup(ptr null, ptr @name)", Rule.C_CALL, ""),
        (f"call void @ijl_load_and_lookup(i8* null, i8* {NAME})", Rule.C_CALL, "cos"),
        ("call void @jl_f_tuple()", Rule.UNKNOWN_CALL, "jl_f_tuple"),
        ("tail call void @julia.safepoint()", Rule.UNKNOWN_CALL, "julia.safepoint"),
        ("call void @air.sin()", Rule.UNKNOWN_CALL, "air.sin"),
        ("call void inttoptr (i64 64 to ptr)()", Rule.POINTER_CALL, ""),
        ("%f = load atomic ptr, ptr @jlplt_ijl_gc_12_got unordered", Rule.LAZY_CALL, "ijl_gc"),
    ],
)
def test_refused(instruction, rule, callee):
    assert found(instruction) == [(rule, callee)]


@pytest.mark.parametrize(
    "instruction",
    [
        "call void @helper(ptr inttoptr (i64 64 to ptr), ptr @jl_f_tuple)",
        "call void @llvm.trap()",
        "call void @__nv_sin()",
        "call void @malloc()",
        "call void %p()",
        'call void asm "exit;", ""()',
        "store ptr %p, ptr @jlplt_ijl_gc_12_got",
        "%x = fadd double 1.0, 2.0",
    ],
)
def test_allowed(instruction):
    assert not found(instruction)


def test_an_invoke_inside_its_trampoline_is_not_reported_twice():
    assert not found("call void @jl_invoke()", function="tojlinvoke9")


def test_each_target_has_rules_of_its_own():
    assert found("call void @malloc()", AMD) == [(Rule.UNKNOWN_CALL, "malloc")]
    assert not found("call void @air.sin()", METAL)
    assert found("%x = fptrunc double 1.0 to float", METAL) == [(Rule.DOUBLE, "")]
    assert found("%x = zext i64 1 to i128", METAL) == [(Rule.I128, "")]


def test_a_trace_goes_through_lexical_blocks_and_stops_at_several_callers():
    text = b"""\
define void @f() {
  call void @g(), !dbg !0
  ret void
}
define void @main() {
  call void @f(), !dbg !4
  call void @f(), !dbg !5
  ret void
}
declare void @g()
!0 = !DILocation(line: 7, scope: !1, inlinedAt: !0)
!1 = distinct !DILexicalBlock(scope: !2, file: !3, line: 6)
!2 = distinct !DISubprogram(name: "\\CF\\80;", file: !3)
!3 = !DIFile(filename: "a, b.jl", directory: "/src")
"""
    [finding] = scan(Module.read("m.ll", text))
    assert finding.trace == (Place("/src/a, b.jl", 7, "π"), locations.SEVERAL_CALLERS)


@pytest.mark.parametrize(
    ("use", "count"),
    [("", 0), ("call void @metal_os_log_3(double %d)", 0), ("store double %d, ptr %p", 2)],
)
def test_metal_allows_a_double_that_is_unused_or_only_logged(use, count):
    findings = found(f"%d = fpext float 1.0 to double\n  {use}", METAL)
    assert findings == [(Rule.DOUBLE, "")] * count
