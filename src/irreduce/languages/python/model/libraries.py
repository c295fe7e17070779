"""What is known of a program's calls into libraries, so that hopeless edits cost no run."""

from functools import cached_property

from irreduce.languages.python.model.base import PythonNames
from irreduce.source.syntax import Node


class LibraryUse(PythonNames):
    def _library_callee(self, call: Node | None) -> str:
        """The dotted name of a function or a method that the program does not define."""
        function = call.child("function") if call and call.kind == "call" else None
        if not function or function.kind != "attribute":
            return ""
        is_own = self.spell(function.children[-1]) in self._defined_names
        return "" if is_own and not self.is_imported(function) else self.spell(function)

    @cached_property
    def _defined_names(self) -> set[str]:
        return {self.spell(function.name) for function in self.functions}

    def _is_required(self, argument: Node) -> bool:
        """A library's positional arguments can go only from the end, and the first must stay."""
        given = argument.parent
        if not given or not self._library_callee(given.parent) or self.spell(argument) == "0":
            return False
        positional = [part for part in given.parts if self.argument_value(part) is part]
        return argument in (*positional[:1], *positional[:-1]) and "splat" not in argument.kind

    def _is_futile(self, operand: Node, node: Node) -> bool:
        """Whether it is no use to put the operand in the node's place."""
        if node.kind == "subscript":
            return operand.role == "subscript" and not self.names.used_by(operand)
        if node.kind != "call":
            return operand.role == "right" and self._is_address(node)
        is_statement = node.parent and node.parent.kind == "expression_statement"
        if is_statement and operand.kind in ("identifier", "integer", "float", "string"):
            return True  # Only a longer way to delete it.
        # A size or an option is no stand-in for what a library makes of it.
        return not any(operand.find("identifier")) and bool(self._library_callee(node))

    def _is_shape(self, node: Node) -> bool:
        """In a Triton kernel, a list of numbers, whose length is a rank."""
        is_sizes = node.kind in ("list", "tuple") and all(p.kind == "integer" for p in node.parts)
        return is_sizes and self._in_triton(node)

    def _is_address(self, node: Node) -> bool:
        """What `tl.load` or `tl.store` takes first, or the pointer that such a sum begins with."""
        while node.parent and node.parent.kind == "binary_operator" and node.role == "left":
            node = node.parent
        given = node.parent
        callee = self._library_callee(given.parent) if given and given.parts[:1] == [node] else ""
        return callee.endswith((".load", ".store")) and self._in_triton(node)

    def _in_triton(self, node: Node) -> bool:
        return self._uses_triton and self._is_under(node, b"triton.jit")

    def is_compiled(self, node: Node) -> bool:
        """Whether it stands in a function that a decorator hands to a compiler."""
        return any(self._is_under(node, word) for word in (b"jit", b"wp.", b"warp.", b"compile"))

    def _is_under(self, node: Node, decorator: bytes) -> bool:
        return any(
            part.kind == "decorator" and decorator in self.text(part.span)
            for outer in node.ancestors()
            if outer.kind == "decorated_definition"
            for part in outer.children
        )

    @cached_property
    def _uses_triton(self) -> bool:
        return self.uses_module("triton")
