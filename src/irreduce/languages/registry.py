"""The languages. The first that claims an input gets it."""

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.language import Language
from irreduce.core.options import Options
from irreduce.languages.compiled.language import CompiledText
from irreduce.languages.cxx.language import Cxx
from irreduce.languages.julia.language import Julia
from irreduce.languages.llvm.language import LlvmIr
from irreduce.languages.mir.language import Mir
from irreduce.languages.mlir.language import Mlir
from irreduce.languages.python.language import Python
from irreduce.languages.text.language import Text

LANGUAGES: list[Language] = [
    Julia(),
    Python(),
    Cxx(),
    CompiledText(),
    Mir(),
    Mlir(),
    LlvmIr(),
    Text(),
]


def language_of(source: Input, options: Options) -> Language:
    if options.entry and not (source.is_folder and options.entry in source.files):
        raise UsageError(
            f"--entry {options.entry} is not a file in {source.label}: "
            "give a folder, and the entry's path inside it"
        )
    language = next(one for one in LANGUAGES if one.claims(source, options))
    for name in (name for other in LANGUAGES for name in other.flags):
        if getattr(options, name) and name not in language.flags:
            flag = "--" + name.replace("_", "-")
            raise UsageError(f"{flag} does not apply to {source.label}: drop it, or check the file")
    return language
