"""The JSON Schemas of the files that people write."""

from typing import Annotated, Literal

from typer import Argument

from promptreg.cli.output import say_json


def schema(
    kind: Annotated[Literal["suite", "policy", "rubric"], Argument(help="Which kind of file.")],
) -> None:
    """Print the JSON Schema of a kind of file, for an editor to check it as you type."""
    from promptreg.model.policy import Policy
    from promptreg.model.rubric import Rubric
    from promptreg.runner.schema import suite_schema

    body = suite_schema() if kind == "suite" else (Policy if kind == "policy" else Rubric).model_json_schema()
    say_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **body})
