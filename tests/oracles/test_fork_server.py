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
from irreduce.failures.command import CommandReader
from irreduce.job import inputs
from irreduce.languages.llvm.model.module import Module
from irreduce.oracles import fork_server
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.workspace import Workspace

ATOMIC = (CORPUS / "ll-nvptx-cannot-select/floor.ll").read_text()
LLC = "llc-19 -mcpu=sm_80 -o /dev/null {}"


@pytest.fixture(autouse=True)
def own_library():
    need("cc", "llc-19")
    fork_server.library.cache_clear()


@pytest.fixture
def forked(monkeypatch):
    """Gains, for each call that is offered to a fork server, whether it served it."""
    run, served = fork_server.ForkServer.run, []

    def watched(*arguments):
        served.append(bool(outcome := run(*arguments)))
        return outcome

    monkeypatch.setattr(fork_server.ForkServer, "run", watched)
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
    ("command", "can"),
    [
        ("/build/bin/opt -O2 {} > /dev/null 2>&1", True),
        ('A=1 opt-22 -passes="$(cat pipeline.txt)" {}  # why', True),
        ("llc -o out.s {}", True),
        ("llc {} > out.s", False),
        ("llc < {}", False),
        ("llc {} 2>1", False),
        ("llc @<(cat flags) {}", False),
        ("llc -O$(wc -l < {}) {}", False),
        ("llc {} && ptxas k.ptx", False),
        ("llc {} | grep x", False),
        ("llc {} &", False),
        ("timeout 5 llc {}", False),
        ("LD_PRELOAD=asan.so llc {}", False),
        ("lli {}", False),
    ],
)
def test_only_a_plain_command_is_forked(command, can):
    assert fork_server.can_fork(command) == can


def test_a_fork_has_the_status_and_the_stack_of_a_fresh_process(forked):
    modules = [ATOMIC, "", "define", ATOMIC]
    cold = shown(LLC, modules, is_warm=False)
    assert [status for status, _ in cold] == [-6, 0, 1, -6]
    assert (shown(LLC, modules, is_warm=True), forked) == (cold, [True] * 4)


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
    fork_server.library.cache_clear()
    monkeypatch.setenv("XDG_CACHE_HOME", os.path.abspath("other"))
    monkeypatch.setattr(fork_server, "COMPILE", ("false",))
    assert (reduced(LLC), any(forked)) == (warm, False)


def test_a_fork_that_does_not_show_the_failure_is_not_used(forked):
    llc = shutil.which("llc-19")
    script(Path("llc"), f'[ -n "$LD_BIND_NOW" ] || exec {llc} -mcpu=sm_80 -o /dev/null "$1"')
    assert "add" not in reduced("./llc {}")
    assert forked == [True]
