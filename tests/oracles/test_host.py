import errno
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from processes import LINES, alive, started, until
from support import script

from irreduce import UsageError
from irreduce.core.oracle import Containment
from irreduce.oracles.host import Host
from irreduce.oracles.process import OUTPUT_CAP

STUBBORN = "trap '' TERM INT HUP; (setsid sleep 600 & echo $! >> {0}); sleep 600 & echo $! >> {0}"
ECHO_SERVER = """
import os, time
while header := os.read(3, 8):
    request = os.read(3, int.from_bytes(header, "little"))
    print("serving", flush=True)
    time.sleep(600 * (request == b"hang"))
    os.write(4, header + request.upper())
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="containment is whole on Linux")


@pytest.fixture
def host():
    with closing(Host(Containment())) as host:
        yield host


def shell(host, command, timeout=None):
    return host.run(["sh", "-c", command], timeout)


def pids(path):
    return [int(word) for word in path.read_text().split()] if path.exists() else []


def test_both_streams_come_in_order_with_the_status(host):
    ran = shell(host, "echo a; echo b >&2; echo c; exit 3")
    assert (ran.output, ran.status) == ("a\nb\nc\n", 3)


def test_output_need_not_be_utf8(host):
    assert shell(host, r"printf 'a\377\000b'").output == "a\ufffd\0b"


def test_long_output_keeps_whole_lines_of_both_ends(host):
    lines = shell(host, "echo first; yes 123456 | head -n 2000000; echo last").output.splitlines()
    assert (lines[0], set(lines[1:-1]), lines[-1]) == ("first", {"123456"}, "last")
    assert 7 * len(lines) < 2 * OUTPUT_CAP + 100


def test_endless_output_does_not_put_off_the_timeout(host):
    assert shell(host, "yes", 0.2).status is None


def test_a_missing_program_has_the_shells_status(host):
    assert host.run(["no-such-program"], None).status == 127


def test_a_crash_leaves_no_core(host):
    ran = shell(host, "ulimit -c; ulimit -Hc; kill -SEGV $$")
    assert (ran.output.split(), ran.status) == (["0", "0"], -signal.SIGSEGV)


@pytest.mark.parametrize(("ending", "timeout", "status"), [("exit 0", None, 0), ("wait", 3, None)])
def test_stubborn_children_and_daemons_end_with_their_call(host, tmp_path, ending, timeout, status):
    ran = shell(host, f"{STUBBORN.format(tmp_path / 'pids')}; {ending}", timeout)
    assert ran.status == status
    assert [alive(pid) for pid in pids(tmp_path / "pids")] == [False, False]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_nothing_outlives_irreduce(tmp_path, monkeypatch, number):
    Path("in.txt").write_text(LINES)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    script(Path("test.sh"), f"mktemp; {STUBBORN.format(tmp_path / 'pids')}; wait")
    with started("in.txt", "--test", "./test.sh") as run:
        until(lambda: len(pids(tmp_path / "pids")) == 2)
        family = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
        run.send_signal(number)
        until(lambda: not any(map(alive, family + pids(tmp_path / "pids"))))
    assert not list((tmp_path / "tmp").iterdir())


def test_a_killed_supervisor_takes_its_command_along(host, tmp_path):
    with pytest.raises(UsageError, match="helper process"):
        shell(host, f"echo $$ > {tmp_path}/pid; kill -9 $PPID; exec sleep 600")
    until(lambda: not alive(*pids(tmp_path / "pid")))
    host.close()
    assert not host.scratch.exists()


def test_closing_from_another_thread_ends_the_call(host, tmp_path):
    closer = threading.Thread(target=lambda: until(lambda: pids(tmp_path / "pid")) and host.close())
    closer.start()
    try:
        assert shell(host, f"echo $$ > {tmp_path}/pid; exec sleep 600").status == -signal.SIGKILL
    except UsageError as error:  # The socket may close before the status is read.
        assert "helper process" in str(error)
    closer.join()
    assert not alive(*pids(tmp_path / "pid"))


def test_temporary_files_go_with_the_scratch_folder(host):
    made = Path(shell(host, "d=$(mktemp -d); touch $d/x; chmod 500 $d; echo $d").output.strip())
    assert made.is_relative_to(host.scratch)
    host.close()
    assert not host.scratch.exists()


def test_a_supervisor_that_cannot_start_is_not_blamed_on_the_scratch_folder(tmp_path, monkeypatch):
    def at_the_limit(*arguments, **options):
        raise OSError(errno.EAGAIN, "Resource temporarily unavailable")

    (scratches := tmp_path / "scratches").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratches))
    monkeypatch.setattr("subprocess.Popen", at_the_limit)
    with pytest.raises(UsageError, match=r"cannot start a helper process .*lower -j"):
        Host(Containment())
    assert not [*scratches.iterdir()]


def test_the_memory_limit_counts_all_of_a_calls_processes():
    hog = f"{sys.executable} -c 'import time; x = b\"x\" * (70 << 20); time.sleep(60)'"
    with closing(Host(Containment(memory=120 << 20))) as host:
        ran = shell(host, f"{hog} & {hog}")
        assert ran.status == -signal.SIGKILL
        assert ran.is_out_of_memory
        assert shell(host, "sleep 0.3").status == 0


def test_a_server_answers_until_it_times_out(host):
    server = host.serve([sys.executable, "-c", ECHO_SERVER])
    answer = server.ask(b"one", None)
    assert (answer.data, answer.output, answer.status) == (b"ONE", "serving\n", 0)
    assert server.ask(b"hang", 0.1).status is None
    assert not server.alive
