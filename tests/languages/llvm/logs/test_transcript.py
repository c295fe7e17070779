import pytest

from irreduce.languages.llvm.logs import dumps, statements, transcript

FUNCTION = """\
define i32 @f(i32 %0, ptr %"a long name, as Julia gives them::Array{Float64, 1}") {
  switch i32 %0, label %3 [
    i32 1, label %2
  ]

2:                                                ; preds = %1
  store i32 1, ptr %"a long name, as Julia gives them::Array{Float64, 1}", align 4
  store i32 2, ptr %"a long name, as Julia gives them::Array{Float64, 1}", align 4
  br label %3

3:                                                ; preds = %2, %1
  ret i32 %0
}""".split("\n")


def dumped(lines):
    log = dumps.read(statements.read(transcript.read("\n".join(lines))))
    return [[(s.text, s.predecessors) for s in dump.statements()] for dump in log.dumps]


def test_a_function_is_read_as_statements():
    [found] = dumped(FUNCTION)
    assert found[1:3] == [("switch i32 %0, label %3 [ i32 1, label %2 ]", None), ("%2", ("%1",))]
    assert len(found) == 9


@pytest.mark.parametrize(
    "prefix",
    [
        "2025-03-04T09:15:{0:02}.1234567Z ",
        "test (1.10)\tRun tests\t2025-03-04T09:15:{0:02}.1234567Z ",
        "      From worker 2:\t",
        "[09:15:{0:02}] ",
        "[rank0]: ",
        "[1,0]<stderr>:",
        "0: ",
        "web-1  | ",
        "#12 {0}.456 ",
        "> ",
        "│ ",
        "    ",
        "{0:6}\t",
        "Mar  4 09:15:{0:02} node7 julia[4121]: ",
        "Precompiling  50%\r",
    ],
)
def test_prefixes_are_learnt_from_the_log(prefix):
    assert dumped(prefix.format(i) + line for i, line in enumerate(FUNCTION)) == dumped(FUNCTION)


def test_lines_of_other_processes_are_skipped():
    noise = [
        "[ Info: epoch 3",
        "Stacktrace:",
        "call me back",
        "store closed",
        "Done with all of it!",
    ]
    mixed = [row for i, line in enumerate(FUNCTION) for row in (line, noise[i % len(noise)])]
    assert dumped(mixed) == dumped(FUNCTION)


def test_workers_that_print_at_once_are_told_apart():
    mixed = [f"From worker {worker}:\t{line}" for line in FUNCTION for worker in (2, 3)]
    assert dumped(mixed) == dumped(FUNCTION) * 2


def test_lines_that_a_terminal_wrapped_are_joined():
    wrapped = [line[i : i + 70] for line in FUNCTION for i in range(0, len(line), 70)]
    assert dumped(wrapped) == dumped(FUNCTION)


def test_lost_indentation_and_no_break_spaces_do_not_matter():
    assert dumped(line.strip().replace(" ", "\xa0") for line in FUNCTION) == dumped(FUNCTION)


def test_an_at_sign_in_an_attribute_is_not_the_functions_name():
    header = 'define "enzyme_type"="{[-1]:Float@double}" double @diffef(double %x) {'
    assert dumped([header, "  ret double %x", "}"])[0][0] == (header, None)
    assert dumps.key_of(header) == "@diffef"


def test_what_messages_quote_is_no_part_of_the_dump():
    messages = [
        "Block containing LandingPadInst must be jumped to only by the unwind edge of an invoke.",
        "  %a = landingpad { ptr, i32 }",
        "          cleanup",
        "cannot handle this instruction",
        "  %b = freeze i32 %c",
    ]
    assert dumped(FUNCTION + messages) == dumped(FUNCTION)
    log = dumps.read(statements.read(transcript.read("\n".join(messages))))
    assert [report.message for report in log.reports] == messages[:1]
