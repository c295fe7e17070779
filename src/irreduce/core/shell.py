"""Commands with `{}` in them."""

import re

SHELL_PART = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\$)\{\}""", re.DOTALL)


def fill(command: str, word: str) -> str:
    """Put a shell word for each `{}`, so that it stays one word even where `{}` is quoted."""

    def filled(part: re.Match[str]) -> str:
        text = part[0]
        if text == "{}":
            return word
        if text[0] not in "'\"":
            return text
        if text[0] == '"' and re.search(r"\$\([^)]*\{\}", text):
            return text.replace("{}", word)  # Quoting starts afresh inside $(...).
        return text.replace("{}", f"{text[0]}{word}{text[0]}")

    return SHELL_PART.sub(filled, command)
