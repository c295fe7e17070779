"""What the languages whose programs are `Sources` have in common."""

import os
from abc import ABC

from irreduce.core.language import Language
from irreduce.core.reduction import Reduction


class SourceLanguage(Language, ABC):
    def telling_words(self, reduction: Reduction) -> list[str]:
        from irreduce.source.spans import Sources
        from irreduce.source.words import telling_words

        assert isinstance(reduction.program, Sources)
        return list(map(os.fsdecode, telling_words(reduction.program)))

    def kept_names(self, reduction: Reduction) -> str:
        is_notebook = any(name.endswith(".ipynb") for name in reduction.files)
        return "the name of the notebook's kernel" if is_notebook else ""
