"""Shell commands and scripts, read with tree-sitter-bash. `{}` stands for the candidate."""

import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from os.path import basename
from typing import NamedTuple

import tree_sitter
import tree_sitter_bash
from tree_sitter import Node

BASH = tree_sitter.Language(tree_sitter_bash.language())
PLACEHOLDER = re.compile(r"(?<![$\\])\{\}")
EXPANSIONS = {"simple_expansion", "expansion", "arithmetic_expansion", "ansi_c_string"}
SUBSTITUTIONS = {"command_substitution", "process_substitution"}
WORDS = {"word", "number", "string", "raw_string", "concatenation", "variable_assignment"}
WORDS |= EXPANSIONS | SUBSTITUTIONS | {"heredoc_body"}
QUOTES = {"raw_string": "'", "string": '"', **dict.fromkeys(SUBSTITUTIONS, "")}
# These start the program that follows their own options.
WRAPPERS = {"env", "exec", "nice", "nohup", "stdbuf", "time", "timeout"}
WRAPPER_ARGUMENT = re.compile(r"-.*|[\d.]+[smhd]?|\w+=.*|[A-Z][A-Z\d_]+", re.DOTALL)
# With one byte for each character, the tree's offsets are the text's. A run of `<`, which no shell
# accepts, would take the parser quadratic time.
UNPARSED = re.compile(r"[^\t\n -~]|(?<=[<>]{3})[<>]")
SHELLS = frozenset("sh bash dash zsh ksh".split())


class Word(NamedTuple):
    start: int
    end: int
    text: str
    """As written."""
    value: str
    """Without its quotes. Expansions stay as they are."""
    is_literal: bool
    """The shell would expand nothing in it, other than `~`."""


class Command(NamedTuple):
    """A simple command, such as `A=1 timeout 5 opt {} 2> log`."""

    settings: tuple[Word, ...]
    words: tuple[Word, ...]
    redirections: tuple[tuple[str, Word], ...]

    @property
    def argv(self) -> tuple[Word, ...]:
        """From the program on: `opt {}`."""
        words = self.words
        while words[1:] and basename(words[0].value) in WRAPPERS:
            words = words[1:]
            while words[1:] and WRAPPER_ARGUMENT.fullmatch(words[0].value):
                words = words[1:]
        return words

    @property
    def program(self) -> str:
        return self.argv[0].value if self.words else ""

    @property
    def environment(self) -> tuple[tuple[str, str], ...]:
        return tuple(word.value.partition("=")[::2] for word in self.settings)

    def spelled_out(self, start: int = 1) -> list[str]:
        """The literal words of `argv` from there on, and a literal `< FILE`, as written."""
        inputs = (word for way, word in self.redirections if way == "<" and word.is_literal)
        arguments = (word.text for word in self.argv[start:] if word.is_literal)
        return [*arguments, *(f"< {word.text}" for word in inputs)]

    def logs(self, appended: bool = False) -> list[Word]:
        """The files that its output goes to, or only those that it is added to."""
        found = [word for way, word in self.redirections if (">>" if appended else ">") in way]
        values = [word.value for word in self.argv]
        if basename(self.program) == "tee" and ("-a" in values or not appended):
            found += (word for word in self.argv[1:] if not word.value.startswith("-"))
        return found


class Script:
    """Make one with `parse`."""

    def __init__(self, text: str) -> None:
        self.text = text
        ascii_text = UNPARSED.sub("_", PLACEHOLDER.sub("__", text))
        self._root = tree_sitter.Parser(BASH).parse(ascii_text.encode()).root_node
        nodes = list(_walk(self._root))
        self.commands = [self._command(node) for node in nodes if _is_command(node)]
        self.words = [self._word(node) for node in nodes if _is_word(node)]
        self._comments = [node.byte_range for node in nodes if node.type == "comment"]

    @property
    def plain(self) -> Command | None:
        """The command, if there is only one, and it needs no shell."""
        parts = [node.type for node in self._root.children if node.type != "comment"]
        if parts != ["command"] or self._root.has_error or self.commands[0].redirections:
            return None
        # The grammar has no word for some of what a shell reads, such as `<<<` and a lone `$`.
        expected = shlex.split(self.without_comments().replace("\\\n", ""))
        is_whole = [word.value for word in self.words if word.is_literal] == expected
        return self.commands[0] if is_whole else None

    @property
    def simple(self) -> Command | None:
        """The command, if there is only one, whatever the shell expands or redirects for it."""
        parts = [node for node in self._root.children if node.type != "comment"]
        if len(parts) != 1 or self._root.has_error:
            return None
        is_redirected = parts[0].type == "redirected_statement"
        node = parts[0].child_by_field_name("body") if is_redirected else parts[0]
        kinds = {child.type for child in (*parts[0].children, *(node.children if node else ()))}
        is_simple = node and node.type == "command" and not any(k.startswith("here") for k in kinds)
        return self._command(node) if node and is_simple else None

    def started(self) -> Iterator[Command]:
        """The commands, and those in the text that they hand to a shell."""
        for command in self.commands:
            yield command
            values = [word.value for word in command.argv]
            if basename(command.program) in {*SHELLS, "eval"} or re.search(r"\s", command.program):
                for value in filter(re.compile(r"\s").search, values):
                    yield from parse(value).started() if len(value) < len(self.text) else ()

    def possible(self) -> Iterator[Command]:
        """Also those that any text of it would be, as in `BUILD="cc $1"; $BUILD`."""
        yield from self.commands
        for word in self.words:
            value = re.sub(r"^\w+=", "", word.value)
            if (value != word.value or re.search(r"\s", value)) and len(value) < len(self.text):
                yield from parse(value).possible()

    def written(self) -> Iterator[str]:
        """The files that it is seen to write."""
        for command in self.started():
            yield from (word.value for word in command.logs())
            values = [word.value for word in command.argv]
            for before, value in pairwise(values):
                if before == "-o" or value.startswith(("-o/", "-o.", "-o=")):
                    yield value if before == "-o" else value[2:].removeprefix("=")

    def without_comments(self) -> str:
        text = self.text
        for start, end in reversed(self._comments):
            text = text[:start] + text[end:]
        return text

    def filled(self, word: str) -> str:
        """With a shell word for each `{}`, which stays one word even where `{}` is quoted."""

        def fill(found: re.Match[str]) -> str:
            node = self._root.descendant_for_byte_range(*found.span())
            while node and node.type not in QUOTES:
                node = node.parent
            quote = QUOTES[node.type] if node else ""
            return f"{quote}{word}{quote}"

        return PLACEHOLDER.sub(fill, self.text)

    def _command(self, node: Node) -> Command:
        children = [node] if node.type == "variable_assignment" else node.named_children
        settings = [child for child in children if child.type == "variable_assignment"]
        words = [c for c in children if c.type in WORDS | {"command_name"} and c not in settings]
        redirections = []
        for redirect in _redirects(node):
            way = next(child.type for child in redirect.children if not child.is_named)
            targets = redirect.children_by_field_name("destination")
            redirections += [(way, self._word(target)) for target in targets[:1]]
            words += targets[1:]  # The grammar takes the `b` of `a > log b` for a second file.
        return Command((*map(self._word, settings),), (*map(self._word, words),), (*redirections,))

    def _word(self, node: Node) -> Word:
        is_expanded = any(
            part.type in EXPANSIONS | SUBSTITUTIONS
            or (part.type == "word" and re.search(r"(?<!\\)[*?]", self._text(part)))
            for part in _walk(node)
        )
        return Word(*node.byte_range, self._text(node), self._value(node), not is_expanded)

    def _value(self, node: Node) -> str:
        text = self._text(node)
        match node.type:
            case "raw_string":
                return text[1:-1]
            case "string":
                return re.sub(r'\\([$`"\\])', r"\1", text[1:-1])
            case "word":
                return re.sub(r"\\(.)", r"\1", text)
            case "concatenation" | "command_name" | "variable_assignment":
                return "".join(map(self._value, node.children))
        return text

    def _text(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]


@lru_cache(maxsize=256)
def parse(text: str) -> Script:
    return Script(text)


def fill(command: str, word: str) -> str:
    return parse(command).filled(word)


def _walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.children)


def _is_command(node: Node) -> bool:
    """An assignment or a redirection that stands alone is one too."""
    if node.type == "variable_assignment":
        return not node.parent or node.parent.type != "command"
    if node.type == "redirected_statement":
        return _last_part(node).type != "command"
    return node.type == "command" or (node.type == "function_definition" and bool(_redirects(node)))


def _is_word(node: Node) -> bool:
    return node.type in WORDS and not (node.parent and node.parent.type in WORDS - SUBSTITUTIONS)


def _last_part(statement: Node) -> Node:
    """The grammar hangs the redirection in `a | b > log` on the pipeline. It belongs to `b`."""
    node = statement.child_by_field_name("body") or statement
    while node.type in ("pipeline", "list", "negated_command"):
        node = node.named_children[-1]
    return node


def _redirects(node: Node) -> list[Node]:
    holder = node.parent
    while holder and holder.type in ("pipeline", "list", "negated_command"):
        holder = holder.parent
    holders = [node]
    if holder and holder.type == "redirected_statement" and _last_part(holder) == node:
        holders.append(holder)
    holders += [c for h in holders for c in h.children if c.type == "heredoc_redirect"]
    return [child for h in holders for child in h.children if child.type == "file_redirect"]
