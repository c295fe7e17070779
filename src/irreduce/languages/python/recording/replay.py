"""Plans a script that makes one launch, with no host program around it.

The plan names the user's functions by place. Their text is cut from the program later, so that it
keeps its formatting and its origin.
"""

from __future__ import annotations

import ast
import collections
import contextlib
import enum
import inspect
import itertools
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

from .own_code import OwnCode
from .values import INTERNAL, Speller


def _python_function(value: Any) -> Any:
    for attribute in ("py_func", "fn", "func", "_defn", "__wrapped__"):
        if not isinstance(value, types.ModuleType) and callable(vars_of(value).get(attribute)):
            return _python_function(getattr(value, attribute))
    return value if isinstance(value, types.FunctionType) else None


def vars_of(value: Any) -> dict[str, Any]:
    return dict(getattr(value, "__dict__", {}))


def _dotted(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute):
        base = _dotted(node.value)
        return base and [*base, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


class Replay(Speller):
    """A framework adds how to launch, and how to decorate a kernel."""

    def __init__(self, own: OwnCode) -> None:
        self._own = own
        self._values: dict[str, Any] = {}
        self._variables: dict[str, str] = {}
        self._imports: list[str] = []
        self._members: dict[str, list[str]] = {}
        self._steps: list[Any] = []

    def _plan(self, launch: str) -> dict[str, Any]:
        imports = sorted(self._imports) + [
            f"from {package} import {', '.join(sorted(members))}"
            for package, members in sorted(self._members.items())
        ]
        return {"imports": imports, "steps": self._steps, "launch": launch}

    def is_users(self, value: Any) -> bool:
        if function := _python_function(value):
            return bool(self._own.name(function.__code__.co_filename))
        module = sys.modules.get(value.__module__) if isinstance(value, type) else value
        if not isinstance(module, types.ModuleType):
            return False
        where = vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), "")
        return bool(self._own.name(where))

    def bind(self, name: str, value: Any) -> str:
        is_unique = callable(value) or isinstance(value, types.ModuleType)
        for known, other in self._values.items():
            if other is value and (is_unique or known == name):
                return known
        name = self._reserve(name, value)
        if isinstance(value, types.ModuleType):
            package, _, member = value.__name__.rpartition(".")
            top = package.partition(".")[0]
            is_offered = INTERNAL.search(package) and vars(sys.modules[top]).get(member) is value
            self._import(top if is_offered else package, member, name)
        elif _python_function(value) and self.is_users(value):
            self._define(name, value)
        elif isinstance(value, type) and (self.is_users(value) or hasattr(value, "_fields")):
            self._steps.append(f"{name} = {self._class(value)}")
        else:
            try:
                if self._is_constant(value):
                    raise LookupError(value)
                self._import(*self.home(value, name), name)
            except LookupError:
                self._steps.append(f"{name} = {self.spell(value)}")
        return name

    def _variable(self, wanted: str, text: str) -> str:
        """One name for all values that are spelled alike."""
        if text not in self._variables:
            # Numbered, since a plain word would be masked where a message happens to use it.
            self._variables[text] = self._reserve(f"{wanted}_{len(self._variables) + 1}", text)
            self._steps.append(f"{self._variables[text]} = {text}")
        return self._variables[text]

    def _reserve(self, wanted: str, value: Any) -> str:
        names = itertools.chain([wanted], (f"{wanted}_{n}" for n in itertools.count(2)))
        name = next(free for free in names if free not in self._values)
        self._values[name] = value
        return name

    def _import(self, package: str, member: str, name: str) -> None:
        alias = f" as {name}" if name != member else ""
        if not package or (alias and f"{package}.{member}" in sys.modules):
            self._imports.append(f"import {package}{'.' * bool(package)}{member}{alias}")
        else:
            self._members.setdefault(package, []).append(member + alias)

    def _class(self, kind: Any) -> str:
        if hasattr(kind, "_fields"):
            maker = self.bind("namedtuple", collections.namedtuple)
            return f'{maker}("{kind.__name__}", {self.spell(list(kind._fields))})'
        if not issubclass(kind, enum.Enum):
            raise LookupError(kind)
        members = self.spell({member.name: member.value for member in kind})
        return f'{self.bind(kind.__base__.__name__, kind.__base__)}("{kind.__name__}", {members})'

    def _define(self, name: str, value: Any, known: Mapping[str, Any] = {}) -> None:
        """`known` are parameters, such as `self`, whose attributes are to become globals."""
        function, decorator = _python_function(value), self._decorator(value)
        code, renames = function.__code__, {}
        lines, _ = inspect.getsourcelines(code)
        is_nested = lines[0][0] in " \t"
        tree: Any = ast.parse("if 1:\n" * is_nested + "".join(lines)).body[0]
        definition = tree.body[0] if is_nested else tree
        if decorator:
            definition.decorator_list = []
        for path, found in self._free_values(function, definition, known):
            new = self.bind(path[-1], found)
            if [new] != path:
                renames[".".join(path)] = new
        file = self._own.name(code.co_filename)
        line = code.co_firstlineno + definition.lineno - 1 - is_nested
        self._steps.append([file, line, name, decorator, renames])

    def _free_values(
        self, function: Any, definition: ast.AST, known: Mapping[str, Any]
    ) -> Iterator[tuple[list[str], Any]]:
        """What the function uses from outside, looking through the user's modules and classes."""
        code, visible = function.__code__, dict(function.__globals__)
        for name in code.co_varnames + code.co_cellvars:
            visible.pop(name, None)
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):  # noqa: B905
            with contextlib.suppress(ValueError):
                visible[name] = cell.cell_contents
        visible.update(known)
        for path in map(_dotted, ast.walk(definition)):
            if path and path[0] in visible:
                value, length = visible[path[0]], 1
                while length < len(path) and self._is_namespace(value):
                    value, length = getattr(value, path[length]), length + 1
                if not self._is_namespace(value):
                    yield path[:length], value

    def _is_namespace(self, value: Any) -> bool:
        if isinstance(value, type) and (issubclass(value, enum.Enum) or hasattr(value, "_fields")):
            return False
        return isinstance(value, (type, types.ModuleType)) and self.is_users(value)

    def _decorator(self, value: Any) -> str | None:
        """None keeps the decorators that the function has."""
        return None

    def _is_constant(self, value: Any) -> bool:
        """It is spelled out, and not imported."""
        return not callable(value)

    def _called(self, name: str, options: dict[str, Any]) -> str:
        return f"{name}({self.arguments((), options)})" if options else name
