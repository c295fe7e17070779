"""Each Dask worker confines its own calls, as far as its machine allows."""

import contextlib
import sys

import pytest
from clusters import Cluster
from machines import as_a_user

PROGRAM = """
    import os, shutil
    shutil.rmtree(os.path.expanduser("~/runs"), ignore_errors=True)
    {}[os.path.exists(os.path.expanduser("~/runs"))]
    """


@pytest.mark.parametrize("machine", ["overlays", "nothing"])
def test_a_worker_confines_its_calls_or_is_named(user, machine):
    user.write("a.py", PROGRAM)
    (own := user.folder / "cluster").mkdir()
    with contextlib.closing(Cluster(own)) as cluster:
        box = as_a_user(user.folder, machine)
        worker = cluster.add_worker("only", wrapper=box, TMPDIR=str(own))[1]
        options = ["--python", sys.executable, "--scheduler", cluster.address]
        done = user.reduce("a.py", *options, "--time-limit=0.01")
    assert "Failure:  KeyError: False" in done.stderr
    is_named = f"UNCONFINED on the worker {worker}" in done.stderr
    assert (is_named, bool(done.changed)) == (machine == "nothing",) * 2
