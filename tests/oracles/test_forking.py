"""A forked `opt` or `llc` must be the user's own, and anything else must go cold."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from support import CORPUS, enzyme_command, need, script

import irreduce
from irreduce.core.candidate import Candidate
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment
from irreduce.engine import judge
from irreduce.engine.confirmation import Confirmation
from irreduce.failures.command import CommandReader
from irreduce.job import inputs
from irreduce.job.job import Job
from irreduce.languages.llvm.model.module import Module
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.forking import building, servers
from irreduce.oracles.workspace import Workspace

ATOMIC = (CORPUS / "ll-nvptx-cannot-select/floor.ll").read_text()
LLC = "llc-19 -mcpu=sm_80 -o /dev/null {}"


@pytest.fixture(autouse=True)
def however_busy_the_machine(monkeypatch):
    need("cc", "llc-19", "opt-19")
    monkeypatch.setattr(judge, "FORKED_SECONDS", 60)


@pytest.fixture
def forked(monkeypatch):
    """Gains, for each call that is offered to a fork server, whether it served it."""
    run, served = servers.ForkServer.run, []

    def watched(*arguments):
        served.append(bool(outcome := run(*arguments)))
        return outcome

    monkeypatch.setattr(servers.ForkServer, "run", watched)
    return served


def shown(command, modules, is_warm):
    Path("in.ll").write_text(modules[0])
    workspace = Workspace.around(inputs.read("in.ll"), Options(), command, executes=False)
    cold = CommandOracle(command, workspace)
    with closing((cold.forking() if is_warm else cold).start(Containment())) as session:
        ran = [session.run(Call(Candidate({"in.ll": m.encode()}, "in.ll"), 20)) for m in modules]
    read, empty = CommandReader(None), Module.read("in.ll", b"")
    return [(one.status, [failure.signature for failure in read(one, empty)]) for one in ran]


@pytest.mark.parametrize(
    ("command", "how"),
    [
        ("/build/bin/opt -O2 {} > /dev/null 2>&1", "plain"),
        ('A=1 opt-19 -passes="$(cat pipeline.txt)" {}  # why', "plain"),
        ("llc-19 -o out.s {}", "plain"),
        ("llc-19 {} > out.s", "relayed"),
        ("llc-19 {} 2>1", "relayed"),
        ("llc-19 < {}", "relayed"),
        ("llc-19 -O$(wc -l < {}) {}", "relayed"),
        ("ulimit -c 0; timeout 5 llc-19 {} && ptxas k.ptx", "relayed"),
        ("/build/bin/llc {} | grep x", None),
        ("llc-19 @<(cat flags) {}", None),
        ("ulimit -v 9000; llc-19 {}", None),
        ("/usr/bin/time -v llc-19 {}", None),
        ("LD_PRELOAD=asan.so llc-19 {}", None),
        ("lli-19 {}", None),
    ],
)
def test_how_a_command_is_forked(command, how):
    tools = {"plain": (), "relayed": ("llc-19",)}.get(how)
    assert servers.relayed_tools(command, Path.cwd()) == tools


@pytest.mark.parametrize(
    "command",
    [
        LLC,
        "llc-19 -mcpu=sm_80 -o /dev/null",
        f"set -o pipefail; opt-19 -S {{}} | opt-19 | {LLC[:-3]}",
    ],
)
def test_a_fork_has_the_status_and_the_stack_of_a_fresh_process(command, forked):
    modules = [ATOMIC, "", "define", ATOMIC]
    cold = shown(command, modules, is_warm=False)
    assert [bool(status) for status, _ in cold] == [True, False, True, True]
    assert (shown(command, modules, is_warm=True), forked) == (cold, [True] * 4)


def test_a_script_reaches_the_server_and_leaves_no_process_behind(tmp_path):
    """The tool waits for ever on its input. Without the server, the relay could run nothing."""
    body = f"""
        rm -f "$(command -v llc-19).real"
        for old in $(cat {tmp_path}/left); do kill -0 $old && exit 9; done
        mkfifo pipe; setsid sleep 60 > pipe & echo $! >> {tmp_path}/left
        timeout 0.2 llc-19 -o /dev/null < pipe; [ $? = 124 ] || exit 8
        llc-19 -o /dev/null "$1"
    """
    script(Path("test.sh"), body)
    assert [status for status, _ in shown("./test.sh {}", [";", "define", ";"], True)] == [0, 1, 0]


def test_a_plugin_runs_in_each_fork(forked):
    modules = [(CORPUS / "enzyme-no-augmented-pass/floor.ll").read_text(), ""] * 2
    cold = shown(enzyme_command(), modules, is_warm=False)
    assert [bool(status) for status, _ in cold] == [True, False] * 2
    assert (shown(enzyme_command(), modules, is_warm=True), forked) == (cold, [True] * 4)


def reduced(command):
    Path("in.ll").write_text(ATOMIC.replace("  ret", "  %x = add i8 1, 1\n  ret"))
    return irreduce.reduce("in.ll", run=command, jobs=1).text


def test_a_reduction_goes_warm_and_without_a_c_compiler_cold(forked, monkeypatch):
    warm = reduced(LLC)
    assert "load atomic" in warm and "add" not in warm and len(forked) > 5 and all(forked)
    forked.clear()
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("other"))
    monkeypatch.setattr(building, "COMPILE", ("false",))
    assert (reduced(LLC), any(forked)) == (warm, False)


def test_a_fork_that_does_not_show_the_failure_is_not_used(forked):
    llc = shutil.which("llc-19")
    script(Path("llc"), f'[ -n "$LD_BIND_NOW" ] || exec {llc} -mcpu=sm_80 -o /dev/null "$1"')
    assert "add" not in reduced("./llc {}")
    assert forked == [True, True]  # A candidate, and then the input.


def test_a_wrapper_script_is_not_relayed(monkeypatch):
    """Its server would be a shell, and would run the candidate."""
    Path("bin").mkdir()
    script(Path("bin/llc"), 'exec llc-19 "$@"')
    monkeypatch.setenv("PATH", os.path.abspath("bin"), prepend=os.pathsep)
    assert servers.relayed_tools("opt-19 {} | llc", Path.cwd()) == ("opt-19",)


def test_the_forks_of_a_folder_run_in_it(forked):
    Path("project").mkdir()
    Path("project/x.ll").write_text("")
    source, command = inputs.read("project"), "llc-19 x.ll -o /dev/null && true"
    oracle = CommandOracle(command, Workspace.around(source, Options(), command, executes=False))
    with closing(oracle.forking().start(Containment())) as session:
        ran = [session.run(Call(Candidate({"x.ll": m}, ""), 20)).status for m in (b"define", b";")]
    assert (ran, forked) == ([1, 0], [True, True])


def test_ctrl_c_keeps_what_the_forks_have_found_and_resumes_exactly(forked, monkeypatch):
    add = Confirmation.add

    def interrupted(*arguments):
        add(*arguments)
        raise KeyboardInterrupt

    def run(**more):
        with Job(inputs.read("in.ll"), Options(run=LLC, jobs=1, **more), lambda _: None) as job:
            return job.reduce(job.failures()[0], None)

    Path("in.ll").write_text(ATOMIC + "define void @other() {\n  ret void\n}\n")
    whole = run()
    with monkeypatch.context() as patch:
        patch.setattr(Confirmation, "add", interrupted)
        stopped = run()
    assert forked and stopped.ending.is_early and b"@other" not in stopped.files["in.ll"]
    resumed = run(resume=True)
    assert (resumed.has_origin, resumed.files, resumed.calls) == (True, whole.files, whole.calls)
