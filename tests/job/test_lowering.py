"""`--emit-ir` under each front end."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from pythons import need_packages, write
from support import irreduce, need

from irreduce.core.failure import Failure, Place
from irreduce.core.options import Options
from irreduce.core.oracle import Outcome
from irreduce.failures.command import CommandReader
from irreduce.failures.levels import is_same_below, nearest
from irreduce.job import inputs, lowering
from irreduce.job.job import Job
from irreduce.source.spans import Change, Sources, Span

AT_ONCE = ("--time-limit", "0.000001")
ATOMIC = """
    int spare(int a) { return a * 3; }
    int f(int *p) {
      return __atomic_load_n(p, __ATOMIC_ACQUIRE);
    }
"""
NVPTX = "clang-19 --target=nvptx64 -march=sm_80 -O1 -S -o /dev/null {}"
COROUTINE = """
    namespace std {
    template <class R, class...> struct coroutine_traits { using promise_type = R; };
    template <class = void> struct coroutine_handle {
      coroutine_handle() = default;
      template <class P> coroutine_handle(coroutine_handle<P>) noexcept;
      static coroutine_handle from_address(void *) noexcept;
    };
    }
    struct Task {
      Task get_return_object(), initial_suspend(), final_suspend() noexcept;
      void unhandled_exception(), return_void(), await_resume() noexcept;
      bool await_ready() noexcept;
      void await_suspend(std::coroutine_handle<>) noexcept;
    };
    void use(int *);
    Task f(int n) { int a[n]; co_await Task(); use(a); }
"""


def lowered(name, text, *options):
    """What was said, and the IR's facts. Its stock command is seen to show its message."""
    write(Path(), {name: text})
    done = irreduce(name, "--emit-ir", "-j1", "--json", "facts.json", *options)
    assert done.returncode == 0, done.stderr
    ir = json.loads(Path("facts.json").read_text())["ir"]
    if ir and ir["command"]:
        ran = subprocess.run(["bash", "-c", ir["command"]], capture_output=True, text=True)
        assert ir["message"].rpartition(": ")[2][:20].partition("0x")[0] in ran.stderr
    return done.stderr, ir


def test_a_back_end_failure_goes_to_llc_and_both_are_reported():
    need("clang-19", "llc-19")
    said, ir = lowered("a.c", ATOMIC, "--run", NVPTX, "-o", "small.c", "--report", "bug")
    assert ir["command"] == "llc-19 -O1 -o /dev/null small.ll"
    assert ir["pass"] == "NVPTX DAG->DAG Pattern Instruction Selection"
    assert ir["output"]["lines"] <= 8 and "spare" not in Path("small.c").read_text()
    assert [(s["file"], s["line"]) for s in ir["origin"]["sources"]] == [("a.c", 3)]
    assert f"small.ll ({ir['output']['lines']} lines) fails alike, in the pass NVPTX" in said
    for page in ("issue.md", "report.html"):
        text = Path("bug", page).read_text()
        assert all(part in text for part in ("__atomic_load_n", "acquire", "llc-19", "NVPTX DAG"))
        assert "PLEASE ATTACH" not in text
    assert Path("bug/ir/reproduce.sh").exists()


def test_a_preprocessed_source_names_the_users_file_and_not_its_copy():
    need("clang-19", "llc-19")
    _, ir = lowered("a.i", f'# 1 "first.c"{ATOMIC}', "--run", NVPTX)
    assert [(s["file"], s["line"]) for s in ir["origin"]["sources"]] == [
        (f"{Path.cwd()}/first.c", 3)
    ]


def test_a_return_that_replaced_a_branch_is_no_surviving_line():
    need("clang-19", "llc-19")
    text = (
        "void g(int);\nvoid f(int *p) {\n  g(__atomic_load_n(p, __ATOMIC_ACQUIRE));\n  g(1);\n}\n"
    )
    _, ir = lowered("a.c", text, "--run", NVPTX)
    assert [s["line"] for s in ir["origin"]["sources"]] == [3]


def test_an_optimizer_failure_goes_to_opt():
    need("clang++-16", "opt-16")
    run = "clang++-16 -std=c++20 -w -fno-crash-diagnostics -c -o /dev/null {}"
    with (
        Job(
            inputs.read(write(Path(), {"a.cpp": COROUTINE}) / "a.cpp"),
            Options(run=run, jobs=1),
            print,
        ) as job,
        ExitStack() as stack,
    ):
        [failure] = job.failures()
        below = lowering.find(job, failure, print, stack)
        reduction = below.job.reduce(below.failure, None)
    assert reduction.program.candidate.command == "opt-16 -passes=coro-split -disable-output {}"
    assert lowering.guilty(reduction, failure) == "coro-split"


@pytest.mark.parametrize(
    ("run", "why"),
    [
        ("clang-19 -fsyntax-only {}", "the failure is above the IR, as clang stops before"),
        ("gcc -fsyntax-only {}", "it needs a --run that gives {} to clang, nvcc or rustc"),
    ],
)
def test_with_no_ir_the_program_is_still_reduced(run, why):
    need(run.split()[0])
    said, ir = lowered("a.c", "int a;\nint b = missing;\n", "--run", run)
    assert (ir, why in said, "int a;" in Path("a.reduced.c").read_text()) == (None, True, False)
    assert not Path("a.reduced.ll").exists()


def test_a_capture_that_fails_says_nothing_of_the_level():
    need("clang-19")
    Path("main.c").write_text("int main() {}")
    source = 'void f(void) { __asm__ volatile("bogus"); }'
    said, _ = lowered("a.c", source, "--run", "clang-19 {} main.c -o prog", *AT_ONCE)
    assert "failed in another way" in said and "above the IR" not in said


def test_ir_whose_error_was_caught_is_not_the_failure():
    source = """
        import llvmlite.binding as binding
        try:
            binding.parse_assembly("define i8 @f() { %a = add i8 %a, 1 ret i8 %a }").verify()
        except RuntimeError:
            pass
        {}["x"]
    """
    assert lowered("a.py", source, "--python", sys.executable, *AT_ONCE)[1] is None


def test_rustc():
    need("rustc", "llc-22")
    source = """
        #![feature(link_llvm_intrinsics)]
        extern "C" { #[link_name = "llvm.nvvm.read.ptx.sreg.tid.x"] fn tid() -> i32; }
        #[no_mangle] pub fn f() -> i32 { unsafe { tid() } }
    """
    run = "RUSTC_BOOTSTRAP=1 rustc --crate-name a --crate-type lib --emit obj -Awarnings {}"
    _, ir = lowered("a.rs", source, "--run", run, *AT_ONCE)
    assert ir["command"].endswith(" -O0 -o /dev/null a.reduced.ll")


def test_nvcc_gives_its_ptx():
    need("nvcc", "ptxas")
    source = "__global__ void k(int *p) { __shared__ int s[99999]; s[*p] = 1; *p = s[p[1]]; }"
    _, ir = lowered("a.cu", source, "--gpu", "sm_80", *AT_ONCE)
    assert ir["command"] == "ptxas -arch=sm_80 -o /dev/null a.reduced.ptx"


def test_triton_gives_the_kernel_that_fails():
    need_packages("triton")
    source = """
        import triton, triton.language as tl
        @triton.jit
        def sound(p):
            tl.store(p, 1)
        @triton.jit
        def faulty(p):
            tl.store(p, tl.inline_asm_elementwise("nonsense $0;", "=r", [], tl.int32, False, 1))
        for kernel in (sound, faulty):
            kernel.warmup(triton.MockTensor(tl.int32), grid=(1,), num_warps=2)
    """
    _, ir = lowered("a.py", source, "--gpu", "sm_80", *AT_ONCE)
    assert '"num_warps": 2' in ir["command"] and 'GPUTarget("cuda", 80, 32)' in ir["command"]
    assert "@faulty" in Path("a.reduced.ttir").read_text()


def test_an_llvmcall_whose_text_is_computed():
    need("julia")
    source = """
        @generated function f(a::T) where {T}
            F = T === Float32 ? "float" : "double"
            body = "%x = fadd $F %y, %0\\n%y = fadd $F %0, %0\\nret $F %x"
            :(Base.llvmcall($body, T, Tuple{T}, a))
        end
        try f(1f0) catch error; println(error.msg) end
    """
    lowered("a.jl", source, "--oracle", "does not dominate", *AT_ONCE)
    assert "define float @llvmcall(float)" in Path("a.reduced.ll").read_text()


CRASH = "Stack dump:\n0 lib.so 0x10 llvm::{} + 1\n1 lib.so 0x20 llvm::All::run() + 1"
SELECT = "Cannot select: 0x5: i32,ch = AtomicLoad<(load acquire (s32) from %ir.p)> 0x6"


@pytest.mark.parametrize(
    ("above", "below", "is_same"),
    [
        (f"fatal error: error in backend: {SELECT}", f"LLVM ERROR: {SELECT}", True),
        (f"rustc-LLVM ERROR: {SELECT}", f"LLVM ERROR: {SELECT.replace('0x5', 't5')}", True),
        (f"LLVM ERROR: {SELECT}", f"LLVM ERROR: {SELECT.replace('i32', 'i64')}", False),
        ("a.c:1:2: error: too big", "error: <unknown>:0:0: in function f void (): too big", True),
        ("a.c:1:2: error: too big", "error: too small", False),
        ("error: unsupported fpowi", "error: unsupported fpow", False),
        (*(CRASH.format(top) for top in ("Foo::get()", "GVN::run()")), False),
        (*(CRASH.format(top) for top in ("GVN::run()", "GVN::run()")), True),
        (
            "LLVM ERROR: broken\nRunning pass 'One' on function '@f'",
            "LLVM ERROR: broken\nRunning pass 'Other' on function '@f'",
            False,
        ),
    ],
)
def test_what_counts_as_the_same_failure(above, below, is_same):
    text = Sources({"a": b""}, "a")
    failures = (CommandReader(None)(Outcome(said, 1, 0), text)[0] for said in (above, below))
    assert is_same_below(*failures) == is_same


def test_a_suspect_line_is_followed_through_edits():
    first = Sources({"a.c": b"one\ntwo\n  three\nfour\n"}, "a.c")
    found = first.tracking([Place("/work/a.c", 3), Place("/work/a.c", 2), Place("ba.c", 4)])
    assert found(first.edited([Change(Span("a.c", 0, 8))])) == (Place("a.c", 1),)


def test_of_two_reasons_of_one_kind_the_one_from_the_same_line_is_taken():
    def reason(line, callee=""):
        said = f"Reason: unsupported dynamic function invocation{callee}"
        text = f"InvalidIRError\n{said}\nStacktrace:\n [1] kernel\n   @ ./k.jl:{line}\n"
        return Failure("invalid-ir", said, text, ())

    assert nearest(reason(9, " (call to cos)"), [reason(7), reason(9)]) == reason(9)
