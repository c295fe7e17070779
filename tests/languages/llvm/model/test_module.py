import random

import pytest
from support import CORPUS, corpus_bytes

import irreduce
from irreduce.core.failure import Hints
from irreduce.core.oracle import Call, Containment
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles.installs import bundled
from irreduce.languages.llvm.oracles.verifier import VerifierOracle
from irreduce.languages.llvm.passes import PASSES

MODULES = sorted(
    p.relative_to(CORPUS).as_posix() for p in CORPUS.glob("*/*.ll*") if "floor" not in p.name
)
VALID = [
    "ll-nvptx-cannot-select/queue.ll.xz",
    "ll-wrong-output-kahan/stats.ll.xz",
    "ll-broken-after-pass/ledger.ll.xz",
    "rep-blockaddress/threaded.ll",
]
# These guess, and count on the screen: whether a type, a flag or a field may go is LLVM's to say.
GUESSING = {
    "types",
    "metadata-nodes",
    "metadata-fields",
    "module-data",
    "skip-operands",
    "opcodes",
}


@pytest.fixture(scope="module")
def complaints():
    session = VerifierOracle(bundled()).start(Containment())
    yield lambda module: session.run(Call(module.candidate)).output
    session.close()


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


@pytest.mark.parametrize("name", VALID)
def test_candidates_of_a_valid_module_stay_valid(name, complaints):
    chance, module = random.Random(name), Module.read("t.ll", corpus_bytes(name))
    (strip, *_) = [*PASSES[1].edits(module, Hints()), None]
    module = module.apply([strip]) if strip else module
    checked = 0
    while len(module.functions) > 6:
        bodies = list(next(p for p in PASSES if p.name == "function-bodies").edits(module, Hints()))
        module = module.apply(chance.sample(bodies, len(bodies) - 6))
        assert complaints(module) == ""
    for source in (p for p in PASSES if p.name not in GUESSING):
        edits = list(source.edits(module, Hints()))
        for share in (0.05, 0.5) if edits else ():
            chosen = {e.target: e for e in chance.sample(edits, max(1, int(share * len(edits))))}
            if candidate := module.apply(list(chosen.values())):
                assert complaints(candidate) == "", source.name
                checked += 1
        if source.name == "attributes":  # As in a reduction: some of them number the parameters.
            module = module.apply(edits)
    assert checked >= 12


def test_the_order_of_edits_does_not_matter():
    module = Module.read("t.ll", corpus_bytes("rep-blockaddress/threaded.ll"))
    chance = random.Random(1)
    for source in PASSES:
        edits = list({edit.target: edit for edit in source.edits(module, Hints())}.values())[::2]
        results = [module.apply(chance.sample(edits, len(edits))) for _ in range(3)]
        assert len({result and result.text for result in results}) == 1, source.name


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
