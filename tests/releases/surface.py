"""All that outside programs may rely on. `python -m tests.releases.surface` adds what is new to surface.txt.

Each line names one thing and lists its parts. A part that ends in ! is one that a caller must give.
"""

import asyncio
import dataclasses
import inspect
import pkgutil
import re
import tempfile
import threading
import typing
from importlib import import_module
from pathlib import Path

import click

import memory_platform
from memory_platform.cli import root
from memory_platform.config import Config
from memory_platform.schemas.bodies import body_classes
from memory_platform.schemas.events import Part
from memory_platform.schemas.settings import Settings
from memory_platform.server import mcp
from memory_platform.server.app import create_app

RECORD = Path(__file__).with_name("surface.txt")
CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"
_BREAK = re.compile(r"<!-- breaks: (.+?) -->")
_CONSOLES_OWN = "/api/console"
_MADE_BY_PLUGINS = (memory_platform.Entry, memory_platform.Reader, memory_platform.Skipped)
# The rest of it is for our own readers.
_OF_A_SOURCE = ("name", "title", "head", "lines", "open", "refusal")


def recorded():
    lines = (line.partition(" = ") for line in RECORD.read_text(encoding="utf-8").splitlines())
    return {name.removesuffix(" ="): parts.split() for name, _, parts in lines}


def present(platform):
    stored = [("config", [field.name for field in dataclasses.fields(Config)]), ("settings", [*Settings.model_fields])]
    sections = (_python(), _commands(root, "command"), _http(platform), _tools(), _sql(platform), _events(), stored)
    return {name: list(parts) for section in sections for name, parts in section}


def breaks(promised, offered):
    for name, parts in promised.items():
        if name not in offered:
            yield f"{name} is gone"
            continue
        yield from (f"{name} has lost {part}" for part in parts if not {part, part.rstrip("!")} & {*offered[name]})
        yield from (f"{name} now needs {part}" for part in offered[name] if part.endswith("!") and part not in parts)


def unexplained(broken, changelog):
    """A break may stand if an entry of the changelog names it in a comment, and has words of its own to explain it."""
    entries = re.split(r"^(?=[-#] )", changelog, flags=re.MULTILINE)
    explained = {name for entry in entries if _BREAK.sub("", entry).strip("- \n") for name in _BREAK.findall(entry)}
    return [each for each in broken if each not in explained]


def _python():
    packages = ("api", "operations", "faculties", "schemas")
    known = {name: kind for package in packages for name, kind in _classes_in(package)}
    waiting, seen = [getattr(memory_platform, name) for name in memory_platform.__all__], set()
    yield "python", memory_platform.__all__
    while waiting:
        if (thing := waiting.pop()) in seen:
            continue
        seen.add(thing)
        members = {"": thing}
        if thing in _MADE_BY_PLUGINS:
            yield f"python {thing.__name__}()", _arguments(thing)
            continue
        if thing is memory_platform.Source:
            yield (
                "python Source",
                [name for name in _OF_A_SOURCE if hasattr(thing, name) or name in _hints(thing, known)],
            )
            continue
        if inspect.isclass(thing):
            # Its base may be a builtin, as an error's is.
            own = {name: each for base in thing.__mro__[::-1] if _is_ours(base) for name, each in vars(base).items()}
            members = {f".{name}": each for name, each in own.items() if name[0] != "_" and inspect.isfunction(each)}
            getters = {name: each.fget for name, each in own.items() if name[0] != "_" and isinstance(each, property)}
            fields = {name: hint for name, hint in _hints(thing, known).items() if name[0] != "_"}
            assigned = re.findall(r"self\.([a-z]\w*) =", inspect.getsource(thing))
            bases = (f"is:{base.__name__}" for base in thing.__bases__ if base is not object)
            yield f"python {thing.__name__}", [*fields, *getters, *assigned, *bases]
            hints = [*fields.values(), *(_hints(getter, known).get("return") for getter in getters.values())]
            waiting += _classes_among(hints)
        for name, function in members.items():
            yield f"python {thing.__name__}{name}()", _arguments(function)
            waiting += _classes_among(_hints(function, known).values())


def _classes_in(package):
    folder = import_module(f"memory_platform.{package}")
    for module in pkgutil.walk_packages(folder.__path__, f"{folder.__name__}."):
        yield from inspect.getmembers(import_module(module.name), _is_ours)


def _is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("memory_platform")


def _hints(thing, known):
    """Some names are imported only for the type checker."""
    inside = vars(import_module(thing.__module__))
    return typing.get_type_hints(thing, localns=known | inside)


def _classes_among(hints):
    for hint in hints:
        yield from [hint] * _is_ours(hint)
        yield from _classes_among(hint if isinstance(hint, list) else typing.get_args(hint))


def _arguments(function):
    arguments = (each for each in inspect.signature(function).parameters.values() if each.name != "self")
    for place, each in enumerate(arguments, start=1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield "*" if each.kind == each.VAR_POSITIONAL else "**"
        else:
            yield f"{place}:" * (each.kind != each.KEYWORD_ONLY) + each.name + "!" * (each.default is each.empty)


def _commands(command, name):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
    yield (
        name,
        [
            *(f"{place}{'!' * each.required}" for place, each in enumerate(arguments, start=1)),
            *(flag + "!" * each.required for each in options for flag in (*each.opts, *each.secondary_opts)),
            *(f"{each.opts[-1]}={choice}" for each in options for choice in getattr(each.type, "choices", ())),
        ],
    )
    for word, each in getattr(command, "commands", {}).items():
        yield from _commands(each, f"{name} {word}")


def _http(platform):
    document = create_app(platform, "127.0.0.1", threading.Event()).openapi()
    for path, methods in document["paths"].items():
        for method, route in () if path.startswith(_CONSOLES_OWN) else methods.items():
            given = [each for each in route.get("parameters", ()) if each["in"] != "path"]
            body = route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            form = document["components"]["schemas"].get(body.get("$ref", "").rpartition("/")[2], {})
            answer = next(each for status, each in route["responses"].items() if status.startswith("2"))
            result = answer.get("content", {}).get("application/json", {}).get("schema", {})
            result = document["components"]["schemas"].get(
                result.get("items", result).get("$ref", "").rpartition("/")[2], {}
            )
            yield (
                f"http {method.upper()} {path}",
                [
                    *(f"?{each['name']}{'!' * each['required']}" for each in given),
                    *_properties(form),
                    *(f">{name}" for name in result.get("properties", ())),
                ],
            )


def _tools():
    for tool in asyncio.run(mcp._server(None).list_tools()):
        yield f"mcp {tool.name}", _properties(tool.input_schema)


def _properties(schema):
    return [name + "!" * (name in schema.get("required", ())) for name in schema.get("properties", ())]


def _sql(platform):
    with platform._database.connection() as connection:
        yield from connection.execute(
            """
            SELECT format('sql %s.%s', table_schema, table_name),
                array_agg(format('%s:%s:%s', ordinal_position, column_name, udt_name) ORDER BY ordinal_position)
            FROM information_schema.columns WHERE table_schema IN ('memory', 'audit') GROUP BY 1
            UNION ALL
            SELECT format('sql memory.%s()', proname), array_agg(
                CASE WHEN place > pronargs THEN '>' || name
                ELSE place || ':' || name || repeat('!', (place <= pronargs - pronargdefaults)::integer) END
                ORDER BY place
            )
            FROM pg_proc, unnest(proargnames) WITH ORDINALITY a (name, place)
            WHERE pronamespace = 'memory'::regnamespace GROUP BY 1
            """
        )


def bodies():
    """Each type of event, with its class."""
    return {name: kind for name, kind in body_classes().items() if _is_ours(kind)}


def _events():
    def fields(kind, prefix=""):
        for name, field in kind.model_fields.items():
            yield prefix + name + "!" * field.is_required()
            for part in _classes_among([field.annotation]):
                yield from fields(part, f"{prefix}{name}.") if issubclass(part, Part) else ()

    for name, kind in bodies().items():
        yield f"event {name}", fields(kind)


def main():
    with tempfile.TemporaryDirectory() as home, memory_platform.connect(home) as platform:
        offered = present(platform)
        platform.down()
    if broken := unexplained(breaks(recorded(), offered), CHANGELOG.read_text(encoding="utf-8")):
        marks = (f"<!-- breaks: {each} -->" for each in broken)
        raise SystemExit(
            "\n".join(["Programs may rely on these. Mend each, or mark its changelog entry with:", *marks])
        )
    lines = (" ".join([name, "=", *parts]) for name, parts in sorted(offered.items()))
    RECORD.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


if __name__ == "__main__":
    main()
