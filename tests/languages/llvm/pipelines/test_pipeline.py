import json
import re
import shlex
import subprocess

import pytest
from support import CORPUS, corpus_bytes, irreduce, need

from irreduce.languages.llvm.pipelines.pipeline import OptCommand
from irreduce.source import pipeline

NESTED = "a,function<eager-inv>(b<x=1;no-y>,loop(c,d)),require<e<f>>"


def test_reading_then_printing_returns_the_same_text():
    assert pipeline.printed(pipeline.parse(NESTED)) == NESTED


@pytest.mark.parametrize("text", ["a(b", "a)", "(a)", "a<b", "a(" * 500])
def test_unbalanced_text_is_not_a_pipeline(text):
    assert pipeline.parse(text) is None


def test_an_adaptor_goes_with_its_last_pass():
    steps = pipeline.parse(NESTED)
    inner = {step.id for step in pipeline.leaves(steps) if step.name in "cd"}
    assert pipeline.printed(pipeline.without(steps, inner)).count("loop") == 0


@pytest.mark.parametrize(
    ("command", "short"),
    [
        ('opt -passes="$(cat p.txt)" -S {}', "opt -passes=gvn -S {}"),
        (
            "../bin/opt --passes 'a,b(c)' {} 2>&1 | grep x",
            "../bin/opt -passes=gvn {} 2>&1 | grep x",
        ),
        ("mkdir -p d && opt-19 -O2 {} -o d/x", "mkdir -p d && opt-19 -passes=gvn {} -o d/x"),
    ],
)
def test_the_pipeline_is_replaced_where_it_stands(command, short):
    assert OptCommand.find(command).running(pipeline.parse("gvn")) == short


def test_another_tools_level_is_no_pipeline():
    assert OptCommand.find("llc -O2 {}") is None


def test_the_long_pipeline_ends_as_the_guilty_pass_in_the_same_function(tmp_path):
    need("opt-22")
    case = CORPUS / "ll-long-pipeline-fixpoint"
    command = f'opt-22 -passes="$(cat {shlex.quote(str(case))}/pipeline.txt)" -disable-output {{}}'
    (tmp_path / "a.ll").write_bytes(corpus_bytes(f"{case.name}/ledger22.ll.xz"))

    irreduce("a.ll", "--run", command, "--reduce-passes", "--json", "facts.json")

    facts = json.loads((tmp_path / "facts.json").read_text())
    assert facts["command"] == "opt-22 -passes=instcombine -disable-output a.reduced.ll"
    before, after = (
        subprocess.run(line, shell=True, capture_output=True, text=True).stderr
        for line in (command.replace("{}", "a.ll"), facts["command"])
    )
    assert "did not reach a fixpoint" in after
    assert facts["origin"]["functions"] == re.findall(r"Combining on (\S+)", before)


def test_a_named_pipeline_is_spelled_out(tmp_path):
    need("opt-22")
    (tmp_path / "a.ll").write_text(
        "define i8 @f(i8 %x) {\n  %p = alloca i8\n  store i8 %x, ptr %p\n"
        "  %y = load i8, ptr %p\n  %z = mul i8 %y, 8\n  ret i8 %z\n}\n"
    )
    command = ("--run", "opt-22 -O2 -S {}", "--oracle", "shl i8", "--reduce-passes")
    assert irreduce("a.ll", *command, "--json", "facts.json").returncode == 0
    assert "-passes=instcombine " in json.loads((tmp_path / "facts.json").read_text())["command"]


def test_a_pipeline_needs_a_command(tmp_path):
    (tmp_path / "a.ll").write_text("define i8 @f() {\n  ret i8 %x\n}\n")
    done = irreduce("a.ll", "--reduce-passes")
    assert done.returncode == 2 and "--reduce-passes needs --run 'opt" in done.stderr
