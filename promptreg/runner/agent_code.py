"""A digest of a Python agent's code, so that an edit to it shows as a change between two runs."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from promptreg.errors import PromptregError
from promptreg.model.digests import digest, short


def code_digest(file: Path, text_of: Callable[[Path], str]) -> str:
    """Of the file, and of the modules in and below its folder that it imports. Nothing is executed."""
    texts, waiting, tried = {file: text_of(file)}, [file], {file}
    for path in waiting:
        for imported in set(_imports(texts[path], path, file.parent)) - tried:
            tried.add(imported)
            with suppress(PromptregError):  # then it is a library's module, or a name inside a module
                texts[imported] = text_of(imported)
                waiting.append(imported)
    return short(digest(sorted(texts.values())))


def _imports(text: str, path: Path, root: Path) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError):  # loading it will say what is wrong
        for node in ast.walk(ast.parse(text)):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            start, package = root, []
            if isinstance(node, ast.ImportFrom):
                start = path.parents[min(node.level, len(path.parents)) - 1] if node.level else root
                package = node.module.split(".") if node.module else []
            for alias in node.names:
                parts = [*package, *alias.name.split(".")]
                for end in range(1, len(parts) + 1):
                    module = start.joinpath(*parts[:end])
                    yield from (module.with_name(f"{module.name}.py"), module / "__init__.py")
