"""What is read from a command before it runs."""

from pathlib import Path

import pytest
from support import script

from irreduce.core.oracle import Containment
from irreduce.job import inputs
from irreduce.oracles.confinement.needs import Needs, privately


def test_only_the_log_itself_leaves_the_workers_copy():
    command = "cp {} /w/out.ll; echo >> /w/out"
    assert privately(command, Path("/w"), "COPY") == "cp {} COPY/out.ll; echo >> /w/out"


@pytest.mark.parametrize(
    ("name", "body", "is_redirected"),
    [
        ("t.sh", 'python3 - <<END\nopen("/logs/a", "a")\nEND', False),
        ("t.sh", 'bash -c "true 2> /logs/a"', True),
        ("t.sh", "f() { true; } > /logs/a", True),
        ("t.py", 'run("""\n  true > /logs/a\n""")', True),
    ],
)
def test_a_log_is_found_wherever_a_script_names_it(name, body, is_redirected):
    Path("a.txt").write_text("a")
    script(Path(name), body) if name == "t.sh" else Path(name).write_text(body)
    plan = Needs.of(inputs.read("a.txt"), ["a.txt"], f"./{name}", True, []).plan([], Containment())
    assert (plan.named, plan.logs) == (("/logs/a",), ("/logs/a",) * is_redirected)
