import random

import pytest
from support import CORPUS, corpus_bytes

import irreduce
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.module import Module

MODULES = sorted(
    p.relative_to(CORPUS).as_posix() for p in CORPUS.glob("*/*.ll*") if "floor" not in p.name
)


@pytest.mark.parametrize("name", MODULES)
def test_reading_then_printing_returns_the_same_bytes(name):
    data = corpus_bytes(name)
    entities = Module.read("t.ll", data).entities.values()
    assert "".join(entity.raw for entity in entities).encode("latin-1") == data


def test_a_node_that_is_sought_is_the_one_that_splitting_gives():
    entities = Module.read("t.ll", corpus_bytes("ll-dbg-wrong-subprogram/jobs.ll.xz")).entities
    *_, last = Module.read("t.ll", corpus_bytes("ll-dbg-wrong-subprogram/jobs.ll.xz")).entities
    sought = {key: entities[key] for key in ("!0", "!1", "!1234", last)}
    assert "whole" not in vars(entities)
    for key, node in sought.items():
        assert (node.raw, node.line) == (entities.whole[key].raw, entities.whole[key].line)


def test_strings_and_comments_hide_what_looks_like_ir():
    module = Module.read("t.ll", corpus_bytes("rep-callbr-asm-quoting/callbr.ll"))
    assert [f.key for f in module.functions] == [
        '@"ticks \\22raw\\22"',
        "@switch_is_on",
        "@read_word",
    ]
    text = b'@s = constant [9 x i8] c"\n@t = x\n\\00"\n; "\n@u = global i8 0\n'
    assert [e.key for e in Module.read("t.ll", text).of_kind(Kind.VARIABLE)] == ["@s", "@u"]


@pytest.mark.parametrize("seed", range(4))
def test_a_planted_fault_reduces_to_the_fault_alone(seed, tmp_path):
    lines = corpus_bytes("ll-nvptx-cannot-select/queue.ll.xz").decode().split("\n")
    spots = [i for i, line in enumerate(lines) if line.startswith("  store ")]
    at = random.Random(seed).choice(spots)
    lines[at:at] = ["  %early = xor i8 %late, 1", "  %late = ashr i8 1, 1"]
    (tmp_path / "big.ll").write_text("\n".join(lines))

    result = irreduce.reduce("big.ll", oracle="does not dominate")

    assert result.text.split("\n")[1:] == [*lines[at : at + 2], "  ret void", "}", ""]
    assert result.minimal
    assert result.oracle_calls <= 30
