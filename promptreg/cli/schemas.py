"""The JSON Schemas of the files that people write."""

from typing import Annotated, Literal

from typer import Argument

from promptreg.cli.output import say_json


def schema(kind: Annotated[Literal["policy", "rubric"], Argument(help="Which kind of file.")]) -> None:
    """Print the JSON Schema of a kind of file, for an editor to check it as you type."""
    from promptreg.model.policy import Policy
    from promptreg.model.rubric import Rubric

    model = {"policy": Policy, "rubric": Rubric}[kind]
    say_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **model.model_json_schema()})  # type: ignore[attr-defined]
