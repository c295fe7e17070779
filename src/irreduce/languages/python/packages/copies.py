"""Copies the loaded modules of a package beside the script, to be reduced and merged into it."""

from collections.abc import Iterator

from irreduce.core.growth import Best, Growth, Rejected, Trial
from irreduce.core.language import Context
from irreduce.core.oracle import answered
from irreduce.core.program import Program
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import GrownOracle, PythonOracle
from irreduce.languages.python.packages import taking
from irreduce.languages.python.packages.loaded import Installed, loaded_by

# Past this, nobody would rather read the code than install the package.
MOST_NEW_LINES = 300
PROBE_SECONDS = 600


def without_packages(best: Best, trial: Trial, context: Context) -> Iterator[Best]:
    """One package at a time: those that it imports get their turn once it has gone."""
    options, tried = context.options, set[str]()
    # Only a server can watch what a run loads, and a hang would have to be waited out.
    while isinstance(oracle := best.task.oracle, PythonOracle) and oracle.warm and not options.hang:
        assert isinstance(best.program, PythonProgram)
        if not (names := best.program.third_parties - tried):
            return
        probe = loaded_by(best.program.candidate, oracle, PROBE_SECONDS)
        imported = [one for one in answered(probe, context.ask).values() if one.name in names]
        if not imported:
            return
        package, program = imported[0], taking.crediting(best.program, imported)
        tried.add(package.name)
        result: Best | Rejected = Rejected("--keep-package names it")
        if package.name in GrownOracle.like(oracle).hidden:
            result = Rejected("another package needs it")
        elif not package.is_among(options.keep_package):
            result = trial(best, _growth(best, program, package))
        if isinstance(result, Rejected):
            is_compiled = result.fails_otherwise and package.is_compiled
            why = "it has compiled code" if is_compiled else result.why
            result = best._replace(program=taking.staying(program, package.name, why))
        yield (best := result)


def _growth(best: Best, program: PythonProgram, package: Installed) -> Growth:
    most_lines = program.candidate.size.lines + MOST_NEW_LINES

    def is_simpler(shrunk: Program) -> bool:
        is_merged = shrunk.candidate.files.keys() <= program.documents.keys()
        return is_merged and shrunk.candidate.size.lines <= most_lines

    grown = taking.with_files(program, taking.places(program, package))
    note = (
        f"Reducing a copy of {package.name} too, so that the result needs less installed. "
        f"The result so far is saved; --keep-package {package.name} skips this."
    )
    return Growth(taking.task_for(grown, best.task, [package.name]), note, is_simpler)
