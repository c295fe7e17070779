"""What every later release must keep. Add to these lists; never take from them."""

import inspect
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import CORPUS, IRREDUCE, irreduce, need, script

import irreduce as package
from irreduce.cli import main
from irreduce.core.explanation import KEPT, REPORTED
from irreduce.languages.llvm.explanation.explain import DEFINITION, PHI, USE

BROKEN = "define void @f() {\n  fence acquire\n  %a = add i8 %a, 1\n  ret void\n}\n"
REDUCIBLE = "".join(f"declare void @{name}()\n" for name in ["needle", *"abcdefghijklmnopqrst"])
FLAGS = """--oracle --regex --loose --hang --list --all --run --good --test --test-arg --with --llvm --gpu --python
    --julia --entry --keep-package -o --output --json --report --anonymize --reduce-passes --emit-ir -j --jobs
    --timeout --time-limit --memory-limit --sandbox --resume --scheduler --writable --unconfined --help -h --version""".split()
KEYWORDS = """input oracle regex loose hang run test with_paths llvm gpu python julia entry
    reduce_passes output anonymize jobs timeout time_limit memory_limit sandbox resume
    scheduler writable unconfined test_arg keep_package good""".split()
JSON_KEYS = """oracle_calls seconds input output message signature command origin minimal
    failure_rate packages""".split()


def facts_of(*arguments):
    done = irreduce(*arguments, "-j1", "--json", "facts.json")
    assert done.returncode == 0, done.stderr
    return json.loads(Path("facts.json").read_text())


def test_public_names():
    assert package.__all__ == [
        "IrreduceError",
        "NotReproducedError",
        "Result",
        "UsageError",
        "reduce",
    ]
    assert list(inspect.signature(package.reduce).parameters) == KEYWORDS
    members = {name for name in vars(package.Result) if not name.startswith("_")}
    assert members == {"text", "files", "message", "oracle_calls", "minimal", "write", "report"}


def test_every_flag_is_in_the_help_and_the_docs():
    assert [flag for parameter in main.params for flag in parameter.opts][1:] == FLAGS
    docs = (Path(__file__).parent.parent / "docs/options.md").read_text()
    for text in (irreduce("--help").stdout, docs):
        assert [flag for flag in FLAGS if not re.search(rf"{flag}\b", text)] == []


def test_help_loads_none_of_the_machinery():
    code = "import sys, irreduce.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert [
        name for name in loaded if re.match(r"irreduce\.(job|engine|languages)|llvmlite", name)
    ] == []


def test_json_keys(tmp_path):
    (tmp_path / "a.ll").write_text(BROKEN)
    irreduce("a.ll", "--json", "facts.json")
    facts = json.loads((tmp_path / "facts.json").read_text())
    assert list(facts) == JSON_KEYS
    assert facts["input"] == {"path": "a.ll", "bytes": len(BROKEN), "lines": 5}
    assert facts["output"] == {"path": "a.reduced.ll", "bytes": len(BROKEN) - 16, "lines": 4}
    assert {"functions", "lines"} <= set(facts["origin"])


def test_good_and_its_keys(tmp_path):
    (tmp_path / "a.txt").write_text("7\n")
    facts = facts_of("a.txt", "--good", "cat {}", "--good", "tac {}", "--run", "tr 7 8 < {}")
    assert list(facts) == [*JSON_KEYS, "good", "bad", "guards", "undefined"]
    assert facts["good"] == {"command": "cat a.reduced.txt", "output": "7\n", "status": 0}
    assert facts["bad"] == {"command": "tr 7 8 < a.reduced.txt", "output": "8\n", "status": 0}
    assert facts["guards"] == facts["undefined"] == []
    assert subprocess.run(facts["command"], shell=True).returncode == 1
    with pytest.raises(package.NotReproducedError):
        package.reduce("a.txt", good=["cat {}", "tr 7 9 < {}"], run="tr 7 8 < {}", jobs=1)


def test_emit_ir_and_its_keys(tmp_path):
    need("clang-19", "llc-19")
    (tmp_path / "a.c").write_text("int f(int *p) { return __atomic_load_n(p, 2); }\n")
    run = "clang-19 --target=nvptx64 -march=sm_80 -O1 -S -o /dev/null {}"
    facts = facts_of("a.c", "--emit-ir", "--run", run, "--time-limit", "0.01")
    assert list(facts) == [*JSON_KEYS, "ir"]
    assert list(facts["ir"]) == [*JSON_KEYS, "pass"]
    assert (tmp_path / "a.reduced.ll").exists()


def test_the_script_of_a_crashing_clang_is_an_input(tmp_path):
    need("clang-19")
    (tmp_path / "a.c").write_text("int idle;\n#pragma clang __debug crash\n")
    subprocess.run(["clang-19", "-c", "a.c", "-fcrash-diagnostics-dir=."], capture_output=True)
    (left,) = tmp_path.glob("a-*.sh")
    facts = facts_of(left.name, "--time-limit", "0.01")
    assert facts["output"]["path"] == f"{left.stem}.reduced.c" and "-cc1" in facts["command"]


def test_reduce_passes_for_mlir_and_its_key(tmp_path):
    need("mlir-opt-22")
    (tmp_path / "a.mlir").write_text("func.func @f() {\n  return\n}\n")
    run = "! mlir-opt-22 --cse --convert-func-to-llvm {} | grep -o llvm.func"
    facts = facts_of("a.mlir", "--run", run, "--reduce-passes")
    assert facts["passes"] == ["convert-func-to-llvm"] and "cse" not in facts["command"]


@pytest.mark.parametrize(
    ("flags", "is_real"), [([], False), (["--writable", "logs"], True), (["--unconfined"], True)]
)
def test_writable_and_unconfined_make_a_programs_write_real(flags, is_real, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "a.sh").write_text(f"touch {tmp_path}/logs/made && echo error: bug && false\n")
    facts_of("a.sh", "--run", "sh {}", "--time-limit", "0.01", *flags)
    assert (tmp_path / "logs/made").exists() == is_real


def test_test_arg_goes_before_the_candidate(tmp_path):
    (tmp_path / "a.txt").write_text("idle\nbug\n")
    facts_of("a.txt", "--test", "grep", "--test-arg", "-q", "--test-arg", "bug")
    assert (tmp_path / "a.reduced.txt").read_text().strip() == "bug"


def test_keep_package_leaves_an_import(tmp_path):
    (tmp_path / "a.py").write_text("import click\nclick.INT('x')\n")
    facts = facts_of("a.py", "--python", sys.executable, "--keep-package", "click")
    assert [(p["name"], p["lines"]) for p in facts["packages"]] == [("click", 0)]
    assert "--keep-package" in facts["packages"][0]["stays_because"]


def test_the_library_writes_only_when_asked(tmp_path):
    (tmp_path / "a.ll").write_text(BROKEN)
    result = package.reduce("a.ll", oracle="reference their own value")
    assert [path.name for path in tmp_path.iterdir()] == ["a.ll"]
    result.write("out.ll")
    assert (
        (tmp_path / "out.ll").read_text() == result.text == BROKEN.replace("  fence acquire\n", "")
    )
    with pytest.raises(package.UsageError, match="is the input"):
        result.write("a.ll")
    with pytest.raises(package.NotReproducedError):
        package.reduce("a.ll", oracle="does not dominate")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_exits_130_with_the_best_result_saved(number, tmp_path):
    (tmp_path / "a.txt").write_text("".join(f"w{i}\n" for i in range(64)))
    stall = f"[ $(wc -l < $1) -lt 20 ] && touch {tmp_path}/stalled && sleep 100"
    test = script(tmp_path / "t.sh", f"grep -qx w5 $1 || exit 1\n{stall}\ntrue")
    command = [*IRREDUCE, "a.txt", "--test", test, "-j1", "--timeout", "99", "--json", "facts.json"]
    child = subprocess.Popen(command, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    while not (tmp_path / "stalled").exists() and child.poll() is None:
        time.sleep(0.01)
    assert len((tmp_path / "a.reduced.txt").read_text().split()) == 32
    child.send_signal(number)
    assert child.wait() == 130
    assert "w5" in (tmp_path / "a.reduced.txt").read_text().split()
    assert not json.loads((tmp_path / "facts.json").read_text())["minimal"]


def test_shell_completion(monkeypatch):
    monkeypatch.setenv("_IRREDUCE_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "irreduce --reduce")
    monkeypatch.setenv("COMP_CWORD", "1")
    assert irreduce().stdout.strip() == "plain,--reduce-passes"


def test_the_keys_of_a_source(tmp_path):
    irreduce(CORPUS / "jl-token-dominance/greenhouse.ll.xz", "-o", "out.ll", "--json", "facts.json")
    origin = json.loads((tmp_path / "facts.json").read_text())["origin"]
    assert list(origin) == ["functions", "lines", "sources"]
    assert list(origin["sources"][0]) == ["role", "file", "line", "function", "frames"]
    assert list(origin["sources"][0]["frames"][0]) == ["file", "line", "function"]
    roles = (DEFINITION, USE, PHI, REPORTED, KEPT)
    assert [role.key for role in roles] == ["definition", "use", "phi", "reported", "kept"]


@pytest.mark.parametrize("arguments", [["--all"], ["b.ll", "-o", "out"]])
def test_all_and_several_inputs_give_a_list_even_of_one(arguments, tmp_path):
    for name in ("a.ll", "b.ll"):
        (tmp_path / name).write_text(BROKEN)
    irreduce("a.ll", *arguments, "--json", "facts.json")
    assert [type(facts) for facts in json.loads((tmp_path / "facts.json").read_text())] == [dict]


def test_keywords_take_what_the_flags_take(tmp_path):
    (tmp_path / "proj").mkdir()
    (tmp_path / "proj/a.txt").write_text("bug\nidle\n")
    (tmp_path / "e.txt").write_text("bug\n")
    keywords = {"with_paths": "e.txt", "memory_limit": "8G", "entry": "./a.txt"}
    assert package.reduce("proj", run="! grep -f e.txt {}", **keywords).text.strip() == "bug"
    with pytest.raises(package.UsageError, match="with its unit"):
        package.reduce("proj", memory_limit="lots")


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--list", "-o", "x"], 2, "--list writes no files"),
        (["--list", "--json", "x"], 2, "--list writes no files"),
        (["--list", "--report", "x"], 2, "--list writes no files"),
        (["--memory-limit", "8"], 2, "with its unit"),
        (["--run", "llc", "{}"], 2, "quote all of it"),
        (["--run", "llc", "-O2", "{}"], 2, "quote all of it"),
        (["--hang", "--timeout", "0.1", "--run", "sleep 60; cat {}"], 2, "a longer --timeout"),
        (["--test", "sh -c 'kill -SEGV $$' {}"], 1, "use --run"),
        (["--test", "echo LLVM ERROR: no; false {}"], 1, "use --run"),
        (["--oracle", "absent", "--run", f"echo error: {'ab ' * 99}; false {{}}"], 1, "…\n"),
    ],
)
def test_a_refusal_names_the_next_step(arguments, status, said, tmp_path):
    (tmp_path / "a.txt").write_text("bug\n")
    done = irreduce("a.txt", *arguments)
    assert (done.returncode, said in done.stderr) == (status, True), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]


@pytest.mark.parametrize("name", ["a.txt", "./a.txt", "'a.txt'"])
def test_a_command_that_names_the_input_is_shown_with_the_result(name, tmp_path):
    (tmp_path / "a.txt").write_text("bug\nidle\n")
    irreduce("a.txt", "--run", f"cat {name}; ! grep bug {name}", "--json", "facts.json")
    command = json.loads((tmp_path / "facts.json").read_text())["command"]
    shown = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (shown.returncode, "idle" in shown.stdout) == (1, False)


def test_bitcode_is_counted_and_shown_as_text(tmp_path):
    from llvmlite import binding

    (tmp_path / "a.bc").write_bytes(binding.parse_assembly(REDUCIBLE).as_bitcode())
    done = irreduce("a.bc", "--test", "grep -qa needle {}", "--json", "facts.json")
    facts = json.loads((tmp_path / "facts.json").read_text())
    assert "@needle" in done.stderr
    assert facts["input"]["lines"] >= REDUCIBLE.count("\n") > facts["output"]["lines"]
    assert facts["output"]["bytes"] == (tmp_path / "a.reduced.bc").stat().st_size


def test_the_message_names_no_scratch_file(tmp_path):
    (tmp_path / "a.txt").write_text("bug\n")
    said = "ptxas $TMPDIR/tmpxft_0000a1b2_00000000-6_a.ptx, line 3; error   : no"
    command = f'grep -q bug {{}} && echo "{said}" && false'
    done = irreduce("a.txt", "--run", command, "--json", "facts.json")
    message = json.loads((tmp_path / "facts.json").read_text())["message"]
    assert message == "ptxas a.ptx, line 3; error   : no"
    assert f"Failure:  {message}" in done.stderr
