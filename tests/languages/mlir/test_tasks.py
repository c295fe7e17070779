"""Whole reductions under mlir-opt."""

import shlex
import subprocess

import pytest
from support import case_names, irreduce, need, reduce_case, script

from irreduce.core.oracle import Outcome
from irreduce.failures.command import CommandReader
from irreduce.languages.mlir.failures import Diagnostics
from irreduce.languages.mlir.model.module import Module
from irreduce.languages.mlir.pipelines import Passes
from irreduce.source.pipeline import without

# Once the first pass has made a branch of the loop, the second refuses it.
LOOP = """\
func.func private @log(index)
func.func @count(%n: index) {
  %one = arith.constant 1 : index
  scf.for %i = %one to %n step %one {
    func.call @log(%i) : (index) -> ()
  }
  return
}
"""
PIPELINE = (
    "--pass-pipeline=builtin.module(func.func(cse,convert-scf-to-cf,"
    "ownership-based-buffer-deallocation{private-function-dynamic-ownership=false},canonicalize))"
)
GUILTY = "ownership-based-buffer-deallocation"


@pytest.fixture
def home(tmp_path):
    need("mlir-opt-22")
    (tmp_path / "a.mlir").write_text(LOOP)
    return tmp_path


def opt(home, *arguments):
    return subprocess.run(["mlir-opt-22", *arguments], cwd=home, capture_output=True, text=True)


@pytest.mark.parametrize("name", case_names("mlir"))
def test_a_case_of_the_corpus(name, tmp_path):
    out, stats = reduce_case(name, tmp_path)
    assert len(out.read_text().splitlines()) <= 10 and stats["oracle_calls"] <= 45


def test_the_input_moves_forward_to_the_guilty_pass(home):
    run = f"mlir-opt-22 {shlex.quote(PIPELINE)} {{}}"
    done = irreduce("a.mlir", "--run", run, "--reduce-passes", "-j1", cwd=home)
    assert f"mlir-opt-22 --pass-pipeline='builtin.module({GUILTY})' a.reduced.mlir" in done.stderr
    assert "cf.br" in (home / "a.reduced.mlir").read_text()


def test_a_reproducer_needs_no_command_and_its_pipeline_shrinks(home):
    opt(home, PIPELINE, "a.mlir", "--mlir-pass-pipeline-crash-reproducer=r.mlir")
    assert irreduce("r.mlir", "-j1", cwd=home).returncode == 0
    result = (home / "r.reduced.mlir").read_text()
    assert f'pipeline: "builtin.module(convert-scf-to-cf,{GUILTY})"' in result
    assert "Only structured control-flow" in opt(home, "--run-reproducer", "r.reduced.mlir").stderr


def test_a_reproducer_moves_forward_with_no_command(home):
    opt(home, PIPELINE, "a.mlir", "--mlir-pass-pipeline-crash-reproducer=r.mlir")
    assert irreduce("r.mlir", "--reduce-passes", "-j1", cwd=home).returncode == 0
    assert f'pipeline: "builtin.module({GUILTY})"' in (home / "r.reduced.mlir").read_text()


def test_a_functions_dump_in_a_log_gets_its_callees_and_its_pass(home):
    log = opt(home, PIPELINE, "a.mlir", "--mlir-print-ir-before-all").stderr
    (home / "build.log").write_text(f"Building\n{log}FAILED\n")
    done = irreduce("build.log", "-j1", cwd=home)
    assert "Reducing the IR dump before OwnershipBasedBufferDeallocation" in done.stderr
    assert "Only structured control-flow" in opt(home, f"--{GUILTY}", "build.reduced.mlir").stderr


def test_a_check_of_the_log_itself_gets_the_log(tmp_path):
    dump = "// -----// IR Dump Before CSE (cse) //----- //\nmodule {\n}\n"
    (tmp_path / "a.log").write_text(f"{dump}slow\n")
    irreduce("a.log", "--test", script(tmp_path / "t.sh", 'grep -q slow "$1"'), cwd=tmp_path)
    assert (tmp_path / "a.reduced.log").read_text().strip() == "slow"


def test_a_valid_input_stays_valid_though_the_test_would_take_anything(home):
    (home / "a.mlir").write_text("%0 = arith.constant dense<[1, 2]> : vector<2xi8>\n")
    test = script(home / "t.sh", 'mlir-opt-22 "$1"; grep -q "dense<.1, 2.>" "$1"')
    assert irreduce("a.mlir", "--test", test, "-j1", cwd=home).returncode == 0
    assert "vector<2xi8>" in (home / "a.reduced.mlir").read_text()


def test_a_crash_in_two_functions_at_once_is_kept_by_its_stack(home):
    run = "mlir-opt-22 '--pass-pipeline=builtin.module(func.func(test-pass-crash))' {}"
    done = irreduce("a.mlir", "--run", run, "-j1", cwd=home)
    assert "mlir-opt-22 --mlir-disable-threading '--pass-pipeline" in done.stderr
    assert (home / "a.reduced.mlir").read_text().count("func.func") == 1


def test_a_parse_error_stays_the_only_error(tmp_path):
    need("mlir-opt-22")
    text = LOOP.replace("constant 1 : index", "constant 1 : i8").replace("\n", "\r\n")
    done = irreduce("-", "--run", "mlir-opt-22", "-o", "b.mlir", "-j1", input=text, cwd=tmp_path)
    assert "expects different type than prior uses: 'index' vs 'i8'" in done.stderr
    mended = (tmp_path / "b.mlir").read_text().replace("i8", "index")
    (tmp_path / "b.mlir").write_text(mended)
    assert opt(tmp_path, "b.mlir").returncode == 0 and "@log" not in mended


def test_pass_flags_are_cut_out_of_a_command_and_the_rest_stays():
    command = "timeout 9 iree-opt --cse -o - --tile='a=1 b=2' {} --mlir-timing -dce 2>&1 | tail"
    passes, steps = Passes.find(command)
    assert [step.name for step in steps] == ["cse", "tile{a=1 b=2}", "dce"]
    shorter = "timeout 9 iree-opt '--tile=a=1 b=2' -o - {} --mlir-timing 2>&1 | tail"
    assert passes.running(without(steps, {0, 2})) == shorter


def signature(output):
    module = Module({"a.mlir": b""}, "a.mlir")
    return Diagnostics(CommandReader(None))(Outcome(output, 1, 0), module)[0].signature


def test_positions_names_and_sizes_are_masked_but_not_the_operation():
    said = "{}: error: bad use of '{}' in 'tensor<{}>'\nx:1:1: note: see current operation: {}()\n"
    first = signature(said.format("a.mlir:3:4", "%x", "8x4xf32", '%0 = "my.add"'))
    assert first == signature(said.format('loc("k.py":9:1)', "%12", "1x2xf32", '"my.add"'))
    assert first == signature(said.format("<stdin>:1:1", "%x", "8x4xf32", '"my.add"'))
    assert first != signature(said.format("a.mlir:3:4", "%x", "8x4xf32", '"my.mul"'))
    assert first != signature(said.format("a.mlir:3:4", "%x", "8x4xi32", '"my.add"'))


def test_an_error_from_tritons_parser_is_not_one_from_its_passes():
    said = "k.ttir:1:1: error: 'tt.dot' op is wrong\nRuntimeError: {}\n"
    assert signature(said.format("Parse MLIR file failed.")) != signature(
        said.format("PassManager::run failed")
    )


BANNER = "// -----// IR Dump After CSE (cse) //----- //\n"
DUMP = BANNER + "func.func @k() {\n  return\n}\n\n"


def test_a_log_that_goes_on_to_llvm_is_reduced_as_llvm(tmp_path):
    module = "define i8 @f() {\n  %a = add i8 %b, 1\n  %b = add i8 1, 1\n  ret i8 %a\n}\n"
    (tmp_path / "a.log").write_text(f"{DUMP}{module}Instruction does not dominate all uses!\n")
    assert irreduce("a.log").returncode == 0
    assert "add i8" in (tmp_path / "a.reduced.ll").read_text()


def test_a_log_with_only_a_banner_is_explained(tmp_path):
    (tmp_path / "a.log").write_text(f"{BANNER}...\nLLVM ERROR: Cannot select: intrinsic %llvm.x\n")
    done = irreduce("a.log")
    assert (done.returncode, "Cannot select" in done.stderr) == (1, True)


def test_a_file_of_dumps_may_fail_only_as_a_whole(tmp_path):
    need("mlir-opt-22")
    (tmp_path / "a.mlir").write_text(DUMP * 2)
    assert "redefinition of symbol" in irreduce("a.mlir", "--run", "mlir-opt-22 {}").stderr
    assert (tmp_path / "a.reduced.mlir").read_text().count("@k") == 2
