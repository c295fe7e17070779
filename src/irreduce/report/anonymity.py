"""What `--anonymize` had to leave, so that nobody shares it unread."""

import os
import re

from irreduce.core.reduction import Reduction
from irreduce.job.explaining import module_of
from irreduce.report.wording import clipped, listed

MOST_WORDS, LONGEST_WORD = 30, 60
# Strings, names, and the names of metadata other than debug info.
IR_WORD = re.compile(r'"[^"]*"|[%@$][-\w.$]+|!(?!DI|dbg\b)[A-Za-z_][-\w.]*')
IR_OWN = re.compile(r'"(?:[sa]?\d*)"|[%@$]\w\d*|[@!]llvm\..*')


def remains(reduction: Reduction) -> list[str]:
    """Sentences for the summary."""
    if not reduction.options.anonymize:
        return []
    said = []
    if words := [clipped(word, LONGEST_WORD) for word in _words(reduction)]:
        said.append(f"--anonymize did not replace: {listed(words, MOST_WORDS)}")
    if reduction.input.is_folder:
        said.append(f"--anonymize keeps file names: {listed([*reduction.files], MOST_WORDS)}")
    elif any(name.endswith(".ipynb") for name in reduction.files):
        said.append("--anonymize keeps the name of the notebook's kernel.")
    if binary := [name for name, data in reduction.readable.items() if b"\0" in data]:
        said.append(f"--anonymize cannot change binary files: {listed(binary, MOST_WORDS)}")
    return said


def _words(reduction: Reduction) -> list[str]:
    from irreduce.languages.llvm.model.naming import is_neutral
    from irreduce.source.spans import Sources
    from irreduce.source.words import telling_words

    if module := module_of(reduction.program):
        found = IR_WORD.findall(os.fsdecode(module.candidate.files[module.name]))
        return [w for w in dict.fromkeys(found) if not (is_neutral(w) or IR_OWN.fullmatch(w))]
    program = reduction.program
    return list(map(os.fsdecode, telling_words(program))) if isinstance(program, Sources) else []
