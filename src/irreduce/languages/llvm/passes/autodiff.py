"""Passes over what Enzyme is asked to differentiate.

The arguments of `__enzyme_autodiff` follow the parameters of the function that it names, so no
edit of one side alone survives. These write the call anew, in a function of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model import autodiff
from irreduce.languages.llvm.model.autodiff import Activity, Mode, Request, Site
from irreduce.languages.llvm.model.dialect import has_typed_pointers
from irreduce.languages.llvm.model.edits import Become, DropParameter, Focus
from irreduce.languages.llvm.model.entity import Entity, Function, Kind
from irreduce.languages.llvm.model.lexer import ENCODING, fresh_names
from irreduce.languages.llvm.model.module import Module, plain_name

MOST_SITES, MOST_CALLEES = 4, 4


def derivative_root(module: Module, hints: Hints) -> Iterator[Edit]:
    """Differentiate the function that the message names, or a callee; and drop the callers."""
    named = {source for name in hints.names for _, source, _ in autodiff.sources_of(name)}
    for site in islice(autodiff.sites(module), MOST_SITES):
        request, root = site.request, module.entities[site.request.function.name]
        suspects = [f for f in module.functions if plain_name(f.key) in named]
        callees = [f for f in module.functions if f.key in root.references]
        others = dict.fromkeys([*suspects, *callees[:MOST_CALLEES]])
        headers = (f.header for f in others if f.header and f is not root)
        requests = [
            request._replace(function=header, activities=everything.activities)
            for header in headers
            if not (header.variadic or autodiff.has_sret(header))
            for everything in [Request.all_active(header, request.mode)]
        ]
        for new in [*requests, request]:
            yield Become(("root", new.function.name, new.mode), partial(_asking, module, site, new))


def derivative_arguments(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an option of the call, or a parameter of the differentiated function."""
    for site in islice(autodiff.sites(module), MOST_SITES):
        request = site.request
        key, parameters = request.function.name, request.function.parameters
        for plainer in _plainer(request):
            yield Become((key, plainer[1:]), partial(_asking, module, site, plainer))
        for index, parameter in reversed([*enumerate(parameters)]):
            target = key, parameter.name or index
            without = module.apply([DropParameter(target, key, index)])
            header = without and key in without.entities and without.entities[key].header
            if without and header and len(header.parameters) == len(parameters) - 1:
                rest = request.activities[:index] + request.activities[index + 1 :]
                shorter = request._replace(function=header, activities=rest)
                yield Become(target, partial(_asking, without, site, shorter))


def _plainer(request: Request) -> Iterator[Request]:
    if request.width > 1:
        yield request._replace(width=1)
    for flag in request.flags:
        yield request._replace(flags=tuple(other for other in request.flags if other != flag))
    if request.mode is Mode.SPLIT:
        yield request._replace(mode=Mode.REVERSE)
    for index, activity in enumerate(request.activities):
        if activity.has_shadow:
            before, after = request.activities[:index], request.activities[index + 1 :]
            yield request._replace(activities=(*before, Activity.CONST, *after))


def _asking(module: Module, site: Site, request: Request) -> Module:
    """Only this request, and what it needs."""
    caller, callee = module.entities[site.caller], f"@{request.mode.value}"
    name = fresh_names(set(module.entities) - {site.caller})("@driver")
    text = request.driver(name, has_typed_pointers(module.text.encode(ENCODING)))
    driver = Function(Kind.DEFINITION, name, caller.line, text)
    assert driver.body
    (block,) = driver.body.blocks
    code = tuple(replace(i, line=site.call.line * (i.opcode == "call")) for i in block.instructions)
    entities = {
        **module.entities,
        name: driver.with_body(replace(driver.body, blocks=(block.holding(code),))),
        callee: Entity(Kind.DECLARATION, callee, caller.line, request.declaration),
    }
    # Custom derivatives and the like are registered by globals that nothing refers to.
    rules = (entity.key for entity in module.of_kind(Kind.VARIABLE) if "__enzyme_" in entity.key)
    names = {**module.original_names, name: module.original_names.get(caller.key, caller.key)}
    whole = replace(module, source=None, edited=entities, original_names=names)
    return whole.apply([Focus("driver", (name, *rules), "kept while called")]) or module
