"""Prints what irreduce must know about an interpreter. Even Python 2 can get as far as that."""

import ctypes
import json
import os
import sys


def has_gpu():  # type: () -> bool
    count = ctypes.c_int()
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return os.access("/dev/kfd", os.R_OK | os.W_OK)
    failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return not failed and count.value > 0


def survey(distributions, modules):  # type: (list[str], list[str]) -> dict[str, object]
    from importlib import metadata, util

    packages = {}  # type: dict[str, str]
    for package in distributions:
        for found in metadata.distributions(name=package):
            packages.setdefault(package, found.version)
    roots = list(sys.path)
    for module in modules:  # An editable install may have a finder, and no entry on the path.
        spec = util.find_spec(module) if module not in sys.modules else None
        homes = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
        roots += map(os.path.dirname, homes)
    return {"packages": packages, "roots": roots, "has_gpu": has_gpu()}


if __name__ == "__main__":
    del sys.path[0]
    facts = survey(sys.argv[1].split(), sys.argv[2:]) if sys.version_info[:2] >= (3, 9) else {}
    print("\n" + json.dumps(dict(facts, version=sys.version.split()[0], path=sys.executable)))
