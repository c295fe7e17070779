"""What is said of undefined behaviour, under which a wrong output is no compiler's fault."""

from collections.abc import Set

from irreduce.core.reduction import Reduction
from irreduce.core.task import Execution, Task

SANITIZERS = "Install clang with its sanitizers (libclang-rt-dev on Debian) to get some."
FALSE_ALARM = (
    " MemorySanitizer also says this of a sound program that uses a library built without it, "
    "such as libstdc++."
)


def is_due(task: Task) -> bool:
    return task.execution is Execution.OUTPUT_MATTERS or bool(task.guards)


def checked_by(task: Task) -> str:
    """Empty where undefined behaviour does not matter."""
    if task.guards:
        said = f"Checked for undefined behaviour by {'; '.join(task.guards)}."
        return f"{said} {task.unguarded}".strip()
    none = "No guard checked the result for undefined behaviour."
    return f"{none} {task.unguarded or SANITIZERS}" if is_due(task) else ""


def of_the_input(label: str, found: Set[str]) -> str:
    if all(map(_may_be_false, found)):
        return (
            f"A guard reports in {label}: {_listed(found)}.{FALSE_ALARM} Such an alarm goes away "
            "as the program shrinks; the summary will say whether it did."
        )
    return (
        f"WARNING: {label} has {_fault(found)} already: {_listed(found)}. The failure may be "
        "its own bug and not the compiler's. The reduction goes on, and adds no other kind."
    )


def of_the_result(reduction: Reduction) -> str:
    """Empty if the guards find nothing."""
    if not (found := reduction.failure.undefined):
        return ""
    return (
        f"A guard finds {_fault(found)} in the result: {_listed(found)}. This may be the "
        "program's bug and not the compiler's." + FALSE_ALARM * any(map(_may_be_false, found))
    )


def _fault(found: Set[str]) -> str:
    """A compiler's warning may be about old-fashioned code, or code that never runs."""
    is_sure = not all(finding.startswith("-W") or _may_be_false(finding) for finding in found)
    return "undefined behaviour" if is_sure else "signs of undefined behaviour"


def _may_be_false(finding: str) -> bool:
    return finding.startswith("use-of-uninitialized-value") and "MemorySanitizer" in finding


def _listed(found: Set[str]) -> str:
    return "; ".join(sorted(found))
