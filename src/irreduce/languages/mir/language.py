"""Which inputs these are."""

from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.languages.text.language import Text


class Mir(Text):
    def claims(self, source: Input, options: Options) -> bool:
        return False
