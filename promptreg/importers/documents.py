"""YAML that people write by hand: policies, rubrics, suites and triage files."""

from io import StringIO
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from promptreg.errors import FileError, PromptregError
from promptreg.importers import limits
from promptreg.importers.source import Source
from promptreg.model.validation import Model, explain

# Under these keys 007, 1e3 and true are names, and stay as typed.
_NAMES = {
    *(
        "case",
        "case_id",
        "id",
        "check",
        "name",
        "set",
        "sets",
        "hard_checks",
        "hard_sets",
        "tags",
        "decides",
        "applies_to",
        "by",
    )
}
MOST_VALUES_FROM_ALIASES = 1_000_000
MOST_DEPTH = 100


class Document:
    """A YAML file as plain data, which remembers the line of each value."""

    def __init__(self, source: Source, *, as_table: bool = False) -> None:
        """In a table every cell stays as typed, as it would in a CSV file."""
        self.file = source.name
        limits.require_size(source.name, source.size, limits.MOST_YAML_BYTES, "as YAML")
        with source.text() as file:
            text = file.read()
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.max_depth = MOST_DEPTH
        self._values_left = MOST_VALUES_FROM_ALIASES + len(text)
        try:
            self._root: Node | None = self._yaml.compose(text)
            self._cell_depth = (2 if isinstance(self._root, SequenceNode) else 3) if as_table else None
            self.data: Any = None if self._root is None else self._plain(self._root, False, 0)
        except MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise self._error(line, f"is not valid YAML: {error.problem}.") from None
        except (YAMLError, ValueError, TypeError, AssertionError, RecursionError) as error:
            raise FileError(
                self.file,
                f"is not valid YAML: {str(error).splitlines()[0] if str(error) else type(error).__name__}",
            ) from None

    def _error(self, line: int, cause: str) -> PromptregError:
        return PromptregError(f"{self.file}, line {line}: {cause}")

    def _plain(self, node: Node, as_typed: bool, depth: int) -> Any:
        self._values_left -= 1
        if self._values_left < 0 or depth > MOST_DEPTH:
            raise FileError(self.file, "its aliases expand or nest past the limit.")
        if isinstance(node, SequenceNode):
            return [self._plain(item, as_typed, depth + 1) for item in node.value]
        if isinstance(node, MappingNode):
            return self._mapping(node, depth)
        kind = str(node.tag).rpartition(":")[2]
        if kind == "null" or (kind in ("bool", "int", "float") and not as_typed):
            return self._yaml.constructor.construct_object(node)
        return node.value

    def _mapping(self, node: MappingNode, depth: int) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode) or key.value in own:
                cause = (
                    f'"{key.value}" is given twice.'
                    if isinstance(key, ScalarNode)
                    else "text that starts with { or [ needs quotes."
                )
                raise self._error(key.start_mark.line + 1, cause)
            item = self._plain(value, key.value in _NAMES or depth + 1 == self._cell_depth, depth + 1)
            if key.value == "<<" and isinstance(item, dict | list):
                for parent in item if isinstance(item, list) else [item]:
                    inherited = dict(parent) | inherited
            else:
                own[key.value] = item
        return inherited | own

    def line_of(self, path: tuple[str | int, ...]) -> int:
        node, line = self._root, 1
        for step in path:
            if isinstance(node, MappingNode):
                if found := next((entry for entry in node.value if entry[0].value == str(step)), None):
                    line, node = found[0].start_mark.line + 1, found[1]
            elif isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line + 1
        return line

    def error_at(self, path: tuple[str | int, ...], cause: str) -> PromptregError:
        where = ".".join(map(str, path))
        return self._error(self.line_of(path), f"{where}: {cause}" if where else cause)

    def as_model(self, model: type[Model], path: tuple[str | int, ...] = ()) -> Model:
        data = self.data
        for step in path:
            data = data[step]
        if data is None:
            raise self.error_at(path, "is empty.")
        try:
            return model.model_validate(data)
        except ValidationError as error:
            location, cause = explain(error, model)
            raise self.error_at((*path, *location), cause) from None


def to_yaml(data: Any) -> str:
    yaml, text = YAML(), StringIO()
    yaml.width = 110
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(data, text)
    return text.getvalue()
