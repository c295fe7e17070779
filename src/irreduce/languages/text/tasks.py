"""Any text that no language claims."""

from irreduce.core.errors import UsageError
from irreduce.core.task import Input, Task
from irreduce.job.inputs import as_plain_text
from irreduce.languages.context import Context
from irreduce.oracles import execution
from irreduce.oracles.command_task import command_task
from irreduce.source import words
from irreduce.source.passes import text
from irreduce.source.spans import Sources


def prepare(source: Input, context: Context) -> Task:
    options, files = context.options, source.files
    if not source.is_folder and b"\0" in source.data:
        files = {source.name: as_plain_text(source.data)}
        if b"\0" in files[source.name]:
            raise UsageError(f"{source.label} is a binary file: give LLVM IR, a log or a program")
    if not options.has_command:
        if source.is_folder:
            raise UsageError(
                f"{source.label} is a folder: name its script with --entry, or use --run"
            )
        raise UsageError(
            f"{source.label} holds no LLVM IR and is no known kind of program: "
            "say how it fails with --run 'COMMAND {}'"
        )
    entry = options.entry or "" if source.is_folder else source.name
    is_data = not source.is_folder and source.path.suffix.lower() in execution.DATA_SUFFIXES
    executes = not is_data or execution.runs(source.data, options)
    if options.anonymize:
        program = words.RenamableText(files, entry)
        return command_task(program, (*text.PASSES, *words.PASSES), source, options, executes)
    return command_task(Sources(files, entry), text.PASSES, source, options, executes)
