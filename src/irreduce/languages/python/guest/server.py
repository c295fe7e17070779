"""Imports the heavy libraries once, and then runs each candidate in a fork of itself."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import gc
import importlib
import json
import linecache
import os
import select
import signal
import sys
import threading
import time
from typing import Any, NoReturn

from ..recording.own_code import OwnCode
from . import probes
from .compile_only import runner

REQUESTS, REPLIES, HEADER_BYTES = 3, 4, 8
PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.05
ORIGINAL_LOADED = "irreduce refuses to import the original of"


def serve() -> None:
    with contextlib.suppress(AttributeError):  # Linux only: orphans become ours to end.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with open(REQUESTS, "rb") as requests, open(REPLIES, "wb") as replies:
        while header := requests.read(HEADER_BYTES):
            request = json.loads(requests.read(int.from_bytes(header, "little")))
            reply = json.dumps(_call(request) if "argv" in request else _prepare(request)).encode()
            replies.write(len(reply).to_bytes(HEADER_BYTES, "little") + reply)
            replies.flush()


def _prepare(request: dict[str, Any]) -> dict[str, Any]:
    if request["target"]:
        runner.install(request["target"])
    for name in request["preload"]:
        with contextlib.suppress(Exception):  # The program will meet the error itself.
            importlib.import_module(name)
    importlib.import_module(f"{__package__}.warm_up").warm_up(bool(request["target"]))
    sys.stdout.flush()
    gc.freeze()  # A collection in a child would otherwise touch, and so copy, every page.
    files = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    has_own = any(map(OwnCode(*request["own"]).name, map(str, files)))
    return {"is_stale": has_own or any(name in sys.modules for name in request["hidden"])}


def _call(request: dict[str, Any]) -> dict[str, Any]:
    start = time.monotonic()
    ended, held = os.pipe()
    child = os.fork()
    if not child:
        for descriptor in (REQUESTS, REPLIES, ended):
            os.close(descriptor)
        _be_the_program(request)
    os.close(held)
    status = _wait(child, ended, start + (request["timeout"] or float("inf")))
    seconds = time.monotonic() - start
    os.close(ended)
    _end_descendants(child)
    return {"status": status, "seconds": seconds}


def _wait(child: int, ended: int, deadline: float) -> int | None:
    """The pipe closes when the child ends, unless one of its own forks still holds it."""
    while time.monotonic() < deadline:
        closed = select.select([ended], [], [], POLL_SECONDS)[0]
        done, status = os.waitpid(child, os.WNOHANG)
        if done:
            return os.waitstatus_to_exitcode(status)
        if closed:
            time.sleep(POLL_SECONDS / 50)
    return None


def _end_descendants(child: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    with contextlib.suppress(ChildProcessError):
        while True:
            listing = f"/proc/self/task/{os.getpid()}/children"
            with contextlib.suppress(OSError), open(listing) as orphans:
                for orphan in orphans.read().split():
                    os.kill(int(orphan), signal.SIGKILL)
            if not os.path.exists(listing):
                os.waitpid(child, 0)
                return
            os.wait()


class _OnlyTheCopy:
    """With an editable install, an emptied copy would import the original, and "still fail"."""

    def __init__(self, originals: list[str], hidden: list[str], own: OwnCode) -> None:
        self._originals, self._hidden, self._own = set(originals), hidden, own
        self._output = os.dup(2)  # pytest redirects the streams.

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = probes.found_by_others(self, name, path, target)
        if spec and spec.origin:
            is_hidden = name.partition(".")[0] in self._hidden and not self._own.name(spec.origin)
            if is_hidden or os.path.realpath(spec.origin) in self._originals:
                os.write(self._output, os.fsencode(f"\n{ORIGINAL_LOADED} {spec.origin}\n"))
                os._exit(1)
        return spec


def _be_the_program(request: dict[str, Any]) -> NoReturn:
    status = 1
    try:
        os.setsid()
        os.chdir(request["cwd"])
        os.environ["PWD"] = request["cwd"]
        atexit._clear()
        linecache.clearcache()
        sys.path_importer_cache.clear()
        own = OwnCode(*request["own"])
        if request["originals"] or request["hidden"]:
            sys.meta_path.insert(0, _OnlyTheCopy(request["originals"], request["hidden"], own))
        if request["probe"]:
            probes.start(request["probe"], request["findings"], own)
        status = _run(request["argv"])
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(status)


def _run(argv: list[str]) -> int:
    try:
        runner.run(argv)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return (stop.code or 0) & 0xFF
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException as error:
        sys.settrace(None)
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0
