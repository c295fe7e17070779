"""What must hold for any sequence of edits, from any passes. LLVM's verifier is the judge."""

import functools
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, assume, given, note, settings
from hypothesis import strategies as st
from support import corpus_bytes

from irreduce.core.failure import Hints
from irreduce.core.oracle import Call, Containment
from irreduce.languages.llvm.model.edits import Focus
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles.installs import bundled
from irreduce.languages.llvm.oracles.verifier import VerifierOracle
from irreduce.languages.llvm.passes import ANONYMIZE, PASSES

ROWS = {row.name: row for row in (*PASSES, ANONYMIZE) if row.name != "mistyped-values"}
"""That one has edits only for a module that does not parse."""
HINTS = Hints(names=("guarded",), quotes=("%sum = add nuw i32 %value, %early",))
# These passes guess, since LLVM's releases differ in what they require, and the screen drops the
# wrong guesses. Any other complaint, or one about any other pass, is a fault in our repairs.
WRONG_GUESSES = {
    "anonymize": "failed to parse constraints|target feature",
    "metadata-fields": "line specified with no file",
    "metadata-nodes": "cannot be null|missing (required field|one of)|\n!\\d+ = ",
    "module-data": "not listed in llvm.dbg.cu",
    "phi-entries": "^PHI|in phi value list",  # Its input is invalid already.
    "types": "constant expression type mismatch|initializer with struct type|defined with type"
    "|invalid empty array initializer",
}
SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


@functools.cache
def starts():
    """Some passes wait for functions that live only while called, for one function, or for a short module."""
    whole = Module.read("t.ll", Path(__file__).with_name("every_pass.ll").read_bytes())
    called = whole.apply([Focus("", ("@main",), "kept while called")])
    lone = whole.apply([Focus("", ("@_Z4walkPii",))])
    threaded = Module.read("t.ll", corpus_bytes("rep-blockaddress/threaded.ll"))
    differentiated = Module.read("t.ll", Path(__file__).with_name("autodiff.ll").read_bytes())
    return [whole, called, lone, threaded, differentiated]


@functools.cache
def starts_for(name):
    stray = starts()[2].text.replace("[ 0, %2 ]", "[ 0, %2 ], [ 1, %odd ]")
    table = f"@a = global [10000 x i32] [{', '.join(['i32 77'] * 10000)}]"
    special = {"phi-entries": stray, "tables": f"{starts()[2].text}{table}"}
    choices = [Module.read("t.ll", special[name].encode())] if name in special else starts()
    return [start for start in choices if listed(name, start)]


@functools.cache
def listed(name, module):
    return list(ROWS[name].edits(module, HINTS))


@pytest.fixture(scope="module")
def complaints():
    session = VerifierOracle(bundled()).start(Containment())
    yield lambda module: session.run(Call(module.candidate)).output
    session.close()


def some_edits(data, name, module):
    """As in a chunk: no two share a target."""
    drawn = data.draw(st.lists(st.sampled_from(listed(name, module)), min_size=1, max_size=8))
    return list({edit.target: edit for edit in drawn}.values())


def some_pass(data, module):
    return data.draw(st.sampled_from([name for name in ROWS if listed(name, module)]))


@pytest.mark.parametrize("name", ROWS)
@settings(SEEDED, max_examples=15)
@given(data=st.data())
def test_edits_keep_valid_ir_valid(name, complaints, data):
    """Four steps, of which this pass takes the first."""
    module = data.draw(st.sampled_from(starts_for(name)))
    for step in range(4):
        made = module.apply(some_edits(data, name, module))
        assume(made or step)
        note((module := made or module).text)
        if said := complaints(module):
            assert re.search(WRONG_GUESSES.get(name, "(?!)"), said), f"{name}: {said}"
        if said or not module.functions:
            break
        name = some_pass(data, module)


@pytest.mark.parametrize("name", ROWS)
@settings(SEEDED, max_examples=15)
@given(data=st.data())
def test_the_order_of_edits_does_not_matter(name, data):
    """With another pass's edits too, as when a round's accepted chunks are merged."""
    module = data.draw(st.sampled_from(starts_for(name)))
    other = some_pass(data, module)
    edits = [*some_edits(data, name, module), *(some_edits(data, other, module) * (other != name))]
    orders = [edits, edits[::-1], data.draw(st.permutations(edits))]
    texts = {(made := module.apply(order)) and made.text for order in orders}
    assume(texts != {None})
    assert len(texts) == 1


@pytest.mark.parametrize("name", ROWS)
def test_each_pass_has_an_edit_that_stays_valid_and_lowers_the_key(name, complaints):
    made = (
        (start, start.apply([edit])) for start in starts_for(name) for edit in listed(name, start)
    )
    simpler = (after for start, after in made if after and after.sort_key < start.sort_key)
    assert any(complaints(after) == "" for after in simpler)


@settings(SEEDED, max_examples=100)
@given(data=st.data())
def test_edits_that_lower_the_key_do_so_together_and_parsing_does_not_change_it(data):
    module = data.draw(st.sampled_from(starts()))
    for _ in range(5):
        name = some_pass(data, module)
        alone = {edit: module.apply([edit]) for edit in some_edits(data, name, module)}
        lowering = [e for e, made in alone.items() if made and made.sort_key < module.sort_key]
        if lowering and (made := module.apply(lowering)):
            assert made.sort_key < module.sort_key, name
            reread = Module.read("t.ll", made.candidate.files["t.ll"])
            reread.roots = made.roots
            assert made.sort_key == reread.sort_key
            module = made
        if not module.functions:
            break


def test_an_edit_to_an_operand_lowers_the_key_of_a_long_function():
    body = "  %q = alloca i8\n" + "  call void @g(ptr %q)\n" * 3100 + "  ret void\n"
    module = Module.read("t.ll", f"declare void @g(ptr)\ndefine void @f() {{\n{body}}}\n".encode())
    edit = next(iter(ROWS["operands"].edits(module, HINTS)))
    assert module.apply([edit]).sort_key < module.sort_key
