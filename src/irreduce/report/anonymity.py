"""What `--anonymize` had to leave, so that nobody shares it unread."""

from irreduce.core.language import Language
from irreduce.core.reduction import Reduction
from irreduce.report.wording import clipped, listed

MOST_WORDS, LONGEST_WORD = 30, 60


def remains(reduction: Reduction, language: Language) -> list[str]:
    """Sentences for the summary."""
    if not reduction.options.anonymize:
        return []
    said = []
    if words := [clipped(word, LONGEST_WORD) for word in language.telling_words(reduction)]:
        said.append(f"--anonymize did not replace: {listed(words, MOST_WORDS)}")
    if reduction.input.is_folder:
        said.append(f"--anonymize keeps file names: {listed([*reduction.files], MOST_WORDS)}")
    elif kept := language.kept_names(reduction):
        said.append(f"--anonymize keeps {kept}.")
    if binary := [name for name, data in reduction.readable.items() if b"\0" in data]:
        said.append(f"--anonymize cannot change binary files: {listed(binary, MOST_WORDS)}")
    return said
