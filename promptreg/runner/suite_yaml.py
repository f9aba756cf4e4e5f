"""YAML as suites need it: words stay as typed, and the user's own JSON keeps its types."""

from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from promptreg.importers.documents import Document
from promptreg.importers.source import Source

# Under these keys 007 and 1.10 are text.
_TEXT = {
    *("input", "content", "expected", "context", "description", "text", "value", "source", "system", "model"),
    *("tenant", "tenants", "role", "roles", "knowledge_version", "retrieval_version", "phrases", "allow"),
}
# Anywhere below these, even a key called "id" or "name" may hold a number.
_JSON = {
    *("variables", "fixtures", "settings", "parameters", "schema", "arguments"),
    *("equal", "equals", "subset", "answered", "when", "bounds", "scores"),
}


class SuiteYaml(Document):
    def __init__(self, source: Source) -> None:
        self._texts: set[int] = set()
        self._json: set[int] = set()
        super().__init__(source)

    def _plain(self, node: Node, as_typed: bool, depth: int) -> Any:
        in_json = id(node) in self._json
        if isinstance(node, SequenceNode) and in_json:
            self._json.update(map(id, node.value))
        elif isinstance(node, MappingNode):
            for key, value in node.value:
                name = key.value if isinstance(key.value, str) else None
                if in_json or name in _JSON:
                    self._json.add(id(value))
                elif name in _TEXT:
                    self._texts.add(id(value))
                elif name in ("headers", "query") and isinstance(value, MappingNode):
                    self._texts.update(id(item) for _, item in value.value)
        return super()._plain(node, not in_json and (as_typed or id(node) in self._texts), depth)
