"""The facts that only the product's own process can give: its commands and its Python packages."""

import inspect
from importlib import import_module
from importlib.util import find_spec
from unittest import mock

import typer

from tests.release.facts import requirement
from tests.release.product import command_line

_PACKAGES = ("monitor", "monitor.anomaly", "monitor.mil", "monitor.gauging")
# What else scikit-learn hands down changes with its version.
_INHERITED = ("get_params", "set_params", "score")


def of_commands():
    """Taken from the application that `python -m monitor` starts, wherever that is defined."""
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as start:
        command_line()
    return set(_of_command("command tankwatch", typer.main.get_command(start.call_args.args[0])))


def _of_command(subject, command):
    yield f"{subject}: exists"
    arguments = [item for item in command.params if item.param_type_name == "argument"]
    for item in command.params:
        names = (
            [f"argument {arguments.index(item) + 1}"]
            if item in arguments
            else [*item.opts, *item.secondary_opts]
        )
        if item.required:
            yield requirement(subject, names[0])
        for name in names:
            yield f"{subject} {name}: {'is a switch' if getattr(item, 'is_flag', False) else 'takes a value'}"
            if item.nargs == -1 or item.multiple:
                yield f"{subject} {name}: takes several"
            yield from (f"{subject} {name}: may be {choice}" for choice in _choices(command, item))
    for name, inner in getattr(command, "commands", {}).items():
        yield from _of_command(f"{subject} {name}", inner)


def _choices(command, parameter):
    """As the shell would complete them: typer's versions keep the list itself in different places."""
    offers = parameter.shell_complete(typer.Context(command), "")
    return [offer.value for offer in offers if offer.type == "plain" and offer.value]


def of_packages():
    """An older release has fewer of them."""
    return {fact for name in _PACKAGES if find_spec(name) for fact in _of_package(import_module(name))}


def _of_package(package):
    for name in getattr(package, "__all__", ()):
        member, subject = getattr(package, name), f"python {package.__name__}.{name}"
        yield from _of_callable(subject, member)
        for key, method in inspect.getmembers(member, inspect.isfunction):
            if key in _INHERITED:
                yield f"{subject}.{key}: exists"
            elif not key.startswith("_") and method.__module__.startswith("monitor."):
                yield from _of_callable(f"{subject}.{key}", method)


def _of_callable(subject, function):
    yield f"{subject}: exists"
    parameters = [item for item in inspect.signature(function).parameters.values() if item.name != "self"]
    for position, item in enumerate(parameters, 1):
        if item.kind in (item.POSITIONAL_OR_KEYWORD, item.KEYWORD_ONLY):
            yield f"{subject}: takes {item.name} by name"
        if item.kind in (item.POSITIONAL_OR_KEYWORD, item.POSITIONAL_ONLY):
            yield f"{subject}: takes {item.name} as argument {position}"
        if item.default is item.empty and item.kind not in (item.VAR_POSITIONAL, item.VAR_KEYWORD):
            yield requirement(subject, item.name)
