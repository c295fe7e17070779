"""Which of a project's files an import means."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from irreduce.languages.python.model.scopes import IMPORTS
from irreduce.source.syntax import Node


class Import(NamedTuple):
    """One name of an import statement."""

    statement: Node
    item: Node
    module: str
    """Absolute, however it was written."""
    member: str | None
    """What follows `from MODULE import`."""
    bound: str
    """How the importing file spells it."""

    @property
    def path(self) -> str:
        return f"{self.module}.{self.member}".strip(".") if self.member else self.module


class Modules:
    def __init__(self, files: Iterable[str], roots: Collection[str], package: str = "") -> None:
        """`roots` are the folders on the module path. `package` names a folder that is one."""
        self._roots, self._package = sorted(roots, key=lambda r: (-len(r), r)), package
        self.files = {
            name: file for file in files if file.endswith(".py") for name in self._names(file)
        }

    def imports(self, root: Node, spell: Callable[[Node], str]) -> Iterator[Import]:
        for statement in root.find(*IMPORTS):
            source = statement.child("module_name")
            module = self._absolute(root.span.file, spell(source)) if source else "__future__"
            for item in statement.parts:
                if item is source:
                    continue
                name, alias = spell(item.child("name") or item), item.child("alias")
                bound = spell(alias) if alias else name
                if statement.kind == "import_statement":
                    yield Import(statement, item, name, None, bound)
                else:
                    yield Import(statement, item, module, name, bound)

    def file_of(self, imported: Import) -> str | None:
        """The module that the name is, or else the one that it comes from."""
        return self.files.get(imported.path) or self.files.get(imported.module)

    def _names(self, file: str) -> list[str]:
        inside = [file.removeprefix(root) for root in self._roots if file.startswith(root)]
        paths = [f"{self._package}/{file}"] * bool(self._package) + inside
        stems = (path.removesuffix(".py").replace("/", ".") for path in paths)
        return [stem.removesuffix(".__init__") for stem in stems]

    def _absolute(self, file: str, written: str) -> str:
        rest = written.lstrip(".")
        if rest == written:
            return written
        own = (self._names(file) or [""])[0].split(".")
        climbed = len(written) - len(rest) - file.endswith("__init__.py")
        return ".".join(filter(None, [*own[: max(0, len(own) - climbed)], rest]))
