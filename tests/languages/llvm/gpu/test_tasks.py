import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import CORPUS, case_names, corpus_bytes, irreduce, missing, need, reduce_case

from irreduce.core.errors import UsageError
from irreduce.core.options import Options
from irreduce.failures import invalid_ir
from irreduce.job import inputs
from irreduce.job.job import Job
from irreduce.languages.llvm.gpu import failures as gpu
from irreduce.languages.llvm.gpu import toolkit

KERNEL = CORPUS / "jl-real-invalid-ir/kernel.opt.ll"
NVPTX = 'target triple = "nvptx64-nvidia-cuda"\n'
# The default PTX version has no such shuffle, and only a linker would find the sine.
HEALTHY = f"""{NVPTX}
declare float @__nv_sinf(float)
declare float @llvm.nvvm.shfl.sync.down.f32(i32, float, i32, i32)
define ptx_kernel void @k(ptr %p, float %x) {{
  %s = call float @__nv_sinf(float %x)
  %d = call float @llvm.nvvm.shfl.sync.down.f32(i32 -1, float %s, i32 1, i32 31)
  store float %d, ptr %p
  ret void
}}
"""
UNSELECTABLE = """\
define float @f(float %x, float %y) {
  %sum = fadd float %x, %y
  %r = call float @llvm.sin.f32(float %sum)
  ret float %r
}
declare float @llvm.sin.f32(float)
"""


def written(text, name="kernel.ll"):
    Path(name).write_text(text)
    return name


def need_libnvvm():
    if not (found := toolkit.libnvvm(None)):
        missing("libNVVM")
    return found[0]


@pytest.mark.parametrize("name", case_names("gpu-ir"))
def test_corpus(name, tmp_path, monkeypatch):
    if "nvvm" in name:  # The case's own check looks for the library in fewer places than we do.
        monkeypatch.setenv("LIBNVVM", need_libnvvm())
    out, _ = reduce_case(name, tmp_path)
    assert len(out.read_text().splitlines()) <= 25


def test_the_scan_agrees_with_gpucompiler():
    [real] = invalid_ir.read(corpus_bytes("jl-real-invalid-ir/error.log").decode())
    with Job(inputs.read(KERNEL), Options(gpu="rules"), lambda event: None) as job:
        ours = gpu.reasons(job.failures())

    def folded(reason):  # Julia prints a repeated frame once.
        return reason._replace(frames=tuple(dict.fromkeys(reason.frames)))

    assert len(ours) == 18
    assert [*map(folded, ours)] == [*map(folded, invalid_ir.causes_first(real.reasons))]


def test_the_list_is_by_source_line_and_the_compile_still_runs():
    need("ptxas")
    rows = irreduce(KERNEL, "--gpu", "sm_80", "--list").stdout.splitlines()
    headings = [row.partition(",")[0] for row in rows if row.startswith("/project")]
    assert headings == [f"/project/kernel.jl:{line}" for line in (10, 11, 12, 13, 19)]
    assert rows[-2] == "The compile:"
    assert "ptxas" in rows[-1]


def test_the_default_reason_is_a_cause_and_keeps_its_callee():
    assert irreduce(KERNEL, "--gpu", "rules", "-o", "out.ll").returncode == 0
    assert "declare void @gpu_gc_pool_alloc()" in Path("out.ll").read_text()


@pytest.mark.parametrize(
    ("oracle", "kept", "is_told"),
    [
        ("unsupported dynamic function invocation (call to *)", "ijl_apply_generic", True),
        ("call to the Julia runtime (call to jl_box_int64)", "ijl_box_int64", False),
    ],
)
def test_a_reason_copied_from_a_real_error_is_found(oracle, kept, is_told):
    callees = ("ijl_box_int64", "ijl_apply_generic")
    calls = "".join(f"  call void @{callee}()\n" for callee in callees)
    declarations = "".join(f"declare void @{callee}()\n" for callee in callees)
    name = written(f"{declarations}define void @f() {{\n{calls}  ret void\n}}\n")
    done = irreduce(name, "--gpu", "rules", "--oracle", oracle)
    assert [c for c in callees if c in Path("kernel.reduced.ll").read_text()] == [kept]
    assert ("Only a live Julia can name that callee" in done.stderr) == is_told


def test_our_own_set_up_is_never_the_failure():
    need("ptxas")
    done = irreduce(written(HEALTHY), "--gpu", "sm_80")
    assert done.returncode == 1
    assert "kernel.ll compiles cleanly for sm_80" in done.stderr


def test_a_gpu_module_without_an_oracle_gets_a_suggestion():
    done = irreduce(written(HEALTHY))
    assert done.returncode == 1
    assert "add --gpu sm_80" in done.stderr


@pytest.mark.parametrize(("triple", "llvm"), [(NVPTX, []), ("", []), (NVPTX, ["--llvm", "19"])])
def test_the_command_shown_reproduces_the_failure(triple, llvm):
    need("llc-22", "llc-19")
    done = irreduce(written(triple + UNSELECTABLE), "--gpu", "sm_80", *llvm)
    command = done.stderr.partition("See it:")[2].partition("\n")[0]
    assert ("llc-19" in command) == bool(llvm)
    assert (
        "Cannot select"
        in subprocess.run(command, shell=True, capture_output=True, text=True).stderr
    )
    assert "fadd" not in Path("kernel.reduced.ll").read_text()


def test_bitcode_is_compiled_too():
    need("llvm-as-19")
    subprocess.run(["llvm-as-19", written(NVPTX + UNSELECTABLE), "-o", "k.bc"], check=True)
    assert irreduce("k.bc", "--gpu", "sm_80").returncode == 0
    assert Path("k.reduced.bc").read_bytes().startswith(b"BC")


def test_invalid_ir_is_the_verifiers_failure():
    broken = NVPTX + "define void @f() {\n  %a = add i32 %a, 1\n  ret void\n}\n"
    done = irreduce(written(broken), "--gpu", "sm_80")
    assert "is not valid IR" in done.stderr
    assert "Only PHI nodes may reference their own value" in done.stderr


def test_newer_ir_than_libnvvm_reads_is_not_taken_for_the_failure():
    need_libnvvm()
    done = irreduce(written(HEALTHY), "--gpu", "nvvm:sm_80")
    assert done.returncode == 2
    assert "for newer IR use --gpu sm_80" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--gpu", "a100"], "--gpu a100 is not a target"),
        (["--gpu", "sm_11"], "cannot compile for sm_11"),
        (["--gpu", "gfx199"], "cannot compile for gfx199"),
        (["--gpu", "sm_80", "--run", "true"], "drop --gpu, or the command"),
    ],
)
def test_bad_targets_are_refused(arguments, said):
    done = irreduce(written("define void @f() {\n  ret void\n}\n"), *arguments)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_a_clean_compile_says_for_which_triple_it_was():
    module = 'target triple = "x86_64-linux-gnu"\ndefine void @f() {\n  ret void\n}\n'
    done = irreduce(written(module), "--gpu", "sm_80")
    assert (done.returncode, "it is compiled for nvptx64" in done.stderr) == (1, True)


def test_missing_tools_are_named_with_how_to_get_them(monkeypatch):
    monkeypatch.setattr(toolkit, "_roots", lambda python: iter(()))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    monkeypatch.delenv("LIBNVVM", raising=False)
    assert not shutil.which("ptxas")
    source, notes = inputs.read(written(NVPTX + UNSELECTABLE)), []
    with Job(source, Options(gpu="sm_80"), notes.append) as job:
        assert "Cannot select" in job.failures()[0].message
    assert "ptxas is not installed, so its checks are skipped" in notes[0].text
    with (
        pytest.raises(UsageError, match="libNVVM is not installed: pip install"),
        Job(source, Options(gpu="nvvm:sm_80"), notes.append),
    ):
        pass


def test_each_source_line_has_its_own_reasons_and_keeps_its_own_call(tmp_path):
    kernel = CORPUS / "jl-kernel-slice-error-path/kernel.opt.ll.xz"
    listing = irreduce(kernel, "--gpu", "rules", "--list").stdout
    assert listing.count("Likely cause: an allocation on the heap") == 2
    irreduce(kernel, "--gpu", "rules", "--oracle", "dynamics.jl:21", "-o", "a.ll", "--json", "j")
    facts = json.loads((tmp_path / "j").read_text())
    assert "literal pointer" in facts["message"]
    assert [site["line"] for site in facts["origin"]["sources"]] == [21]
