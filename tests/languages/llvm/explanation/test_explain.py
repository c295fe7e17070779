import random

import pytest
from llvmlite import binding

from irreduce.failures import verifier
from irreduce.languages.llvm.explanation import faults
from irreduce.languages.llvm.explanation.explain import DEFINITION, MISSING, UNLISTED, USE, explain
from irreduce.languages.llvm.model.module import Module

PRELUDE = "declare i32 @g()\ndeclare void @use(i32)\n"


def complaints(text):
    try:
        binding.parse_assembly(text).verify()
    except RuntimeError as error:
        return verifier.read(str(error))
    return []


def explained(body):
    text = f"{PRELUDE}define void @f(i1 %c) personality ptr null {{\n{body}\n}}\n"
    text = text.replace("; ", "\n")
    module = Module.read("x.ll", text.encode(), is_broken=True)
    return explain(module, complaints(text)[0], module)


def why(body):
    return [sentence.render() for sentence in explained(body).why]


def test_a_path_around_the_definition():
    found = explained(
        "br i1 %c, label %a, label %b; a:; %x = call i32 @g(); br label %end; "
        "b:; br label %end; end:; call void @use(i32 %x); ret void"
    )
    assert found.why[0].render() == (
        "%x is defined in %a and used in %end, "
        "but the path entry → %b → %end reaches the use without passing the definition."
    )
    assert [node.roles for node in found.graph.nodes] == [[], [DEFINITION], [], [USE]]
    assert [edge[:3] for edge in found.graph.edges if edge.role] == [(0, 2, "false"), (2, 3, "")]


def test_a_use_above_its_definition_in_one_block():
    assert why("top:; call void @use(i32 %x); %x = call i32 @g(); ret void") == [
        "%x is used in %top before that block defines it."
    ]


def test_an_invoke_defines_nothing_on_its_unwind_edge():
    [sentence] = why(
        "%x = invoke i32 @g() to label %ok unwind label %pad; ok:; ret void; "
        "pad:; %l = landingpad i8 cleanup; call void @use(i32 %x); ret void"
    )
    assert "defined by an invoke in entry" in sentence
    assert "the path entry → %pad reaches without taking that edge" in sentence


def test_a_phi_uses_its_value_on_the_incoming_edge():
    [sentence] = why(
        "br i1 %c, label %a, label %b; a:; %x = call i32 @g(); br label %end; b:; br label %end; "
        "end:; %p = phi i32 [ %x, %a ], [ %x, %b ]; ret void"
    )
    assert "used by a phi in %end, but the path entry → %b → %end" in sentence


def test_numbered_values_are_called_what_the_text_calls_them():
    found = explained(
        "br i1 %c, label %1, label %3; 1:; %2 = call i32 @g(); br label %3; "
        "3:; call void @use(i32 %2); ret void"
    )
    assert found.why[0].quotes == ("%2", "%1", "%3", "entry → %3")
    assert [sentence.render() for sentence in found.why_in_input] == [
        "In the input, the definition is %2, in block %1",
        "In the input, the use is in block %3",
    ]


def test_entries_and_edges_that_disagree():
    body = "top:; br label %a; a:; br label %end; end:; %p = phi i32 [ 0, %top ]; ret void"
    assert why(body) == [
        "The phi %p has one entry for %top, which has no edge to %end.",
        "The phi %p has no entry for %a, which has one edge to %end.",
    ]
    marked = {edge[:2]: edge.role for edge in explained(body).graph.edges if edge.role}
    assert marked == {(0, 2): MISSING, (1, 2): UNLISTED}


def test_two_edges_from_one_block_need_two_entries():
    body = "top:; br i1 %c, label %end, label %end; end:; %p = phi i32 [ 0, %top ]; ret void"
    assert why(body) == ["The phi %p has one entry for %top, which has 2 edges to %end."]


def test_nothing_is_said_of_a_fault_that_a_pass_made_and_the_module_lacks():
    text = PRELUDE + "define void @f() {\n%x = call i32 @g()\ncall void @use(i32 %x)\nret void\n}\n"
    module = Module.read("x.ll", text.encode())
    failure = verifier.complaint(
        "Instruction does not dominate all uses!",
        ["  %x = call i32 @g()", "  call void @use(i32 %x)"],
    )
    assert explain(module, failure, module).why == ()


@pytest.mark.parametrize("seed", range(3))
def test_a_path_is_found_exactly_when_llvm_complains(seed):
    chance, broken = random.Random(seed), 0
    for _ in range(60):
        home, site = chance.randrange(6), chance.randrange(6)
        text = PRELUDE + "define void @f(i1 %c) {\n"
        for block in range(6):
            lines = ["%x = call i32 @g()"] * (block == home)
            lines += ["call void @use(i32 %x)"] * (block == site)
            chance.shuffle(lines)
            one, other = chance.randrange(1, 6), chance.randrange(1, 6)
            text += "\n".join([f"b{block}:", *lines, f"br i1 %c, label %b{one}, label %b{other}\n"])
        text += "}\n"
        body = Module.read("x.ll", text.encode()).entities["@f"].body
        found = list(faults.undominated(body, set(body.instructions())))
        assert bool(found) == bool(complaints(text)), text
        for fault in found:
            broken += 1
            assert (fault.path[0], fault.path[-1]) == ("%b0", f"%b{site}")
            assert f"%b{home}" not in fault.path[:-1]
            steps = zip(fault.path, fault.path[1:], strict=False)
            assert all(before in body.predecessors[after] for before, after in steps)
    assert 0 < broken < 60
