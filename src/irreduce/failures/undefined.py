"""What sanitizers, compilers and interpreters print of undefined behaviour."""

import re

from irreduce.failures.masks import mask

POISON = "irreduce: poison from"
"""What our own checks in a module begin with."""
GCC_WARNINGS = tuple(
    """return-type uninitialized format main sequence-point implicit-function-declaration
    implicit-int int-conversion incompatible-pointer-types builtin-declaration-mismatch""".split()
)
CLANG_WARNINGS = tuple(
    """return-type uninitialized sometimes-uninitialized format format-insufficient-args main
    main-return-type unsequenced implicit-function-declaration implicit-int int-conversion
    incompatible-pointer-types incompatible-function-pointer-types deprecated-non-prototype
    incompatible-library-redeclaration return-stack-address dangling""".split()
)
"""Those that mean invalid code or undefined behaviour, which a sanitizer may never see."""
WARNING = re.compile(r"(?m): warning: .*\[-W([\w-]+)=?\]$")
REPORTS = (
    re.compile(r"(?:ERROR|WARNING): \w+Sanitizer: (?:attempting )?(data race|[\w-]+)"),
    re.compile(r": runtime error: ([^:\n]+)"),
    re.compile(r"(?m)^==\d+== .*\b(uninitialised) (?:value|byte)"),
    re.compile(r"\b(BoundsError): attempt to access"),
    re.compile(r"IndexError: (index is out of bounds)"),
    re.compile(rf"(?<={POISON[:10]})({POISON[10:]} [\w ]+)"),
)


def findings(output: str) -> list[str]:
    """Each kind once, without what changes as the program shrinks."""
    found = (re.sub("'[^']*'", "_", said) for report in REPORTS for said in report.findall(output))
    return sorted({mask(said, {}) for said in found})


def warnings(output: str) -> list[str]:
    """Of a compiler."""
    names = {*WARNING.findall(output)} & {*GCC_WARNINGS, *CLANG_WARNINGS}
    return [f"-W{name}" for name in sorted(names)]
