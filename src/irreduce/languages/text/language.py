"""Text reduces by its lines, brackets and tokens."""

from dataclasses import replace

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.source.language import SourceLanguage

# Text of any other kind is taken for a program in a language that irreduce does not know.
DATA_SUFFIXES = (".txt", ".log", ".json", ".mir", ".mlir", ".ttir", ".ttgir", ".ptx", ".s")


class Text(SourceLanguage):
    def claims(self, source: Input, options: Options) -> bool:
        return True

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.oracles import execution
        from irreduce.oracles.command_task import NO_GUARDS, command_task
        from irreduce.source import words
        from irreduce.source.passes import text
        from irreduce.source.spans import Sources

        options, label, entry = context.options, source.label, source.entry(context.options.entry)
        files = source.files if source.is_folder else source.with_text_of(entry)
        if not source.is_folder and (source.is_binary or b"\0" in files[entry]):
            raise UsageError(f"{label} is a binary file: give LLVM IR, a log or a program")
        if not options.has_command and source.is_folder:
            raise UsageError(f"{label} is a folder: name its script with --entry, or use --run")
        if not options.has_command:
            raise UsageError(
                f"{label} holds no LLVM IR and is no known kind of program: "
                "say how it fails with --run 'COMMAND {}'"
            )
        is_data = not source.is_folder and source.suffix(None) in DATA_SUFFIXES
        runs = execution.declared(options, source.data if is_data else None)
        program = (words.RenamableText if options.anonymize else Sources)(files, entry)
        passes = (*text.PASSES, *(words.PASSES if options.anonymize else ()))
        yield replace(command_task(program, passes, source, options, runs), unguarded=NO_GUARDS)
