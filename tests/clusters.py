"""A real Dask scheduler and worker processes, on loopback."""

import contextlib
import os
import signal
import subprocess
import sys
from importlib.util import find_spec

from processes import until
from support import missing

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        if not find_spec("distributed"):
            missing("distributed")
        from distributed import Client

        self.folder, self.processes = folder, []
        contact = folder / "scheduler.json"
        self.scheduler = self._start([*DASK, "scheduler", "--port=0", "--scheduler-file", contact])
        self.client = Client(scheduler_file=str(contact), set_as_default=False, timeout=120)
        self.address = self.client.scheduler.address

    def add_worker(self, name, threads=2, wrapper=(), **env):
        before = set(self.client.nthreads())
        command = [*wrapper, *DASK, "worker", self.address, "--no-nanny", f"--nthreads={threads}"]
        process = self._start(command, WORKER=name, **env)
        return process, until(lambda: set(self.client.nthreads()) - before).pop()

    def close(self):
        self.client.close()
        for process in self.processes:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _start(self, command, **env):
        env = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(self.folder), **env}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.processes.append(
            subprocess.Popen(
                [*command, *LOOPBACK], cwd=self.folder, env=env, start_new_session=True, **quiet
            )
        )
        return self.processes[-1]
