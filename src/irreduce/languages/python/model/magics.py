"""IPython's cells as plain Python, line for line."""

import json
import re

# Cell magics whose body is Python that runs in the notebook's own namespace.
TRANSPARENT = ("time", "timeit", "capture", "prun", "debug", "memit")
CELL_MAGIC = re.compile(r"\s*%%(\w+)[ \t]*(.*)")
LINE_MAGIC = re.compile(r"(\s*)((?:[\w.]+(?:\s*,\s*[\w.]+)*\s*=\s*)?)(%\w+|!)\s*(.*)", re.DOTALL)
HELP = re.compile(r"(\s*)(?:\?+[\w.*]+|[\w.*]+\?+)\s*")
TIMING_OPTIONS = re.compile(r"(?:-[nrpls]\s*\w+\s+|-[a-zA-Z]+\s+)*")
# Strings and comments hide brackets. A line that begins inside a bracket is never a magic.
LEXEME = re.compile(
    r'''"""(?:\\.|[^\\])*?(?:"""|\Z)|\'\'\'(?:\\.|[^\\])*?(?:\'\'\'|\Z)'''
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\#[^\n]*|\\\n|[][(){}\n]""",
    re.DOTALL,
)
ESCAPED_LINE = re.compile(r"(?:\\\n|[^\n])*")


def translate(cell: str) -> str:
    """Shell escapes, and magics that do not affect the program, are left out."""
    cell = cell.replace("\r\n", "\n")
    if magic := CELL_MAGIC.match(cell):
        name, argument, body = magic[1], magic[2].strip(), cell[magic.end() :]
        if name in ("writefile", "file") and argument:
            mode, path = "a" if argument.startswith("-a ") else "w", argument.split()[-1]
            return f'with open({_quoted(path)}, "{mode}") as file: file.write({_quoted(body[1:])})'
        return "\n" * magic[0].count("\n") + translate(body) if name in TRANSPARENT else ""
    lines, at = [], 0
    while at <= len(cell):
        physical = ESCAPED_LINE.match(cell, at)
        line = physical[0] if physical else ""
        plain = _plain(line)
        if plain is None:
            line = cell[at : _end_of_statement(cell, at)]
            plain = re.sub(r"^(\s*)display\(", r"\1print(", line)
        lines.append(plain + "\n" * (line.count("\n") - plain.count("\n")))
        at += len(line) + 1
    return "\n".join(lines)


def _plain(line: str) -> str | None:
    """None for a line of ordinary Python."""
    if asked := HELP.fullmatch(line):
        return asked[1] and f"{asked[1]}pass"
    magic = LINE_MAGIC.fullmatch(line)
    if not magic:
        return None
    indent, target, name, rest = magic.groups()
    if name[1:] in TRANSPARENT and rest:
        return indent + target + TIMING_OPTIONS.sub("", rest, count=1)
    setting = re.fullmatch(r"(\w+)(?:\s*+=| )\s*+(.*)", rest.rstrip())
    if name in ("%env", "%set_env") and setting:
        return f"{indent}import os; os.environ[{_quoted(setting[1])}] = {_quoted(setting[2])}"
    if name == "%cd" and rest:
        return f"{indent}import os; os.chdir({_quoted(rest.strip())})"
    if name == "%run" and re.fullmatch(r"\S+\.py\s*", rest):
        return f"{indent}import runpy; globals().update(runpy.run_path({_quoted(rest.strip())}))"
    if target:
        return f"{indent}{target}[]"
    return indent and f"{indent}pass"


def _end_of_statement(cell: str, start: int) -> int:
    depth = 0
    for lexeme in LEXEME.finditer(cell, start):
        if lexeme[0] == "\n" and depth <= 0:
            return lexeme.start()
        depth += (lexeme[0] in ("(", "[", "{")) - (lexeme[0] in (")", "]", "}"))
    return len(cell)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
