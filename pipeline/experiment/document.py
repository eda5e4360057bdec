"""A YAML file that can say on which line a setting stands."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import webencodings
import yaml
from pydantic import ValidationError

from pipeline.errors import StreamtagError, error_at
from pipeline.learners.options import hint

Place = Sequence[str | int]

# Gaps that PyYAML trips on: tabs anywhere but in indentation, and no-break spaces pasted from a web page.
_GAP = re.compile(r"(?<=\S)[ \t\xa0]+|^[ \t\xa0]+(?=\r?$)|^[ \xa0]+", re.MULTILINE)


class _Loader(yaml.SafeLoader):
    """Leaves values as text for the schema to convert: YAML's own rules make `NO` false and `010` eight."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in rules if tag.endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    yaml_constructors = {  # noqa: RUF012
        tag: make
        for tag, make in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.endswith((":null", ":str", ":seq", ":map"))
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if (name := str(key.value)) in lines:
                problem = f"{name!r} is already set on line {lines[name]}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[name] = key.start_mark.line + 1
        return node


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        text = self._text()
        try:
            loader = _Loader(text)
            self._root = loader.get_single_node()
            self.content: Any = self._root and loader.construct_document(self._root)
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise error_at(path, line, "this is not UTF-8 text: it holds a control character") from None
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise error_at(path, None, "this is nested too deeply to be an experiment") from None

    def error(self, place: Place, problem: str) -> StreamtagError:
        """Return an error on the line of the setting at `place`, or of as much of that path as exists."""
        node, line = self._root, None
        for step in place:
            if isinstance(node, yaml.MappingNode) and (found := [p for p in node.value if p[0].value == step]):
                key, node = found[-1]
                line = key.start_mark.line + 1
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                node = node.value[step]
                line = node.start_mark.line + 1
        return error_at(self.path, line, problem)

    def _text(self) -> str:
        try:
            text, _ = webencodings.decode(self.path.read_bytes(), "utf-8", errors="strict")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise error_at(self.path, line, "this is not UTF-8 text; save the file as UTF-8") from None
        return _GAP.sub(lambda gap: " " * len(gap[0]), text)

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> StreamtagError:
        problem, mark = error.problem or "", error.problem_mark
        if "'\\t'" in problem:
            problem = "this line is indented with a tab; YAML needs spaces"
        elif "escape" in problem:
            problem = "a backslash between double quotes is an escape; use / in paths, or single quotes"
        elif error.context and error.context_mark:
            problem = f"{problem} ({error.context} from line {error.context_mark.line + 1})"
        return error_at(self.path, mark.line + 1 if mark else None, problem)


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    """Say that `name` is none of the `choices`, and what may have been meant.

    >>> unknown("key", "Seed", ["seeds", "stream"])
    "unknown key 'Seed'; did you mean 'seeds'?"
    """
    advice = "a colon needs a space after it" if ":" in name else hint(name.lower(), list(choices))
    return f"unknown {what} {name!r}; {advice}"


def complaint(error: ValidationError) -> str:
    """Return the first thing that pydantic found wrong, in a few words."""
    first = error.errors()[0]
    if first["type"] == "value_error":
        return str(first["ctx"]["error"])
    problem = "expected `key: value` settings" if first["type"] == "dataclass_type" else first["msg"]
    problem = re.sub(r"^Input should be (.*?)(, unable to .*| for <class .*)?$", r"expected \1", problem)
    return f"{problem}, not {first['input']!r}" if isinstance(first["input"], str) else problem
