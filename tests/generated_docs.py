"""The docs that are made from the code. "make fix" writes them, and a test fails when one is stale."""

import typer.main
from typer.testing import CliRunner

from promptreg.cli.main import app
from promptreg.locations import APP_FOLDER


def _sections(command, name, parent=None):
    context = command.context_class(
        command, info_name=name, parent=parent, terminal_width=110, max_content_width=110
    )
    if parent:
        yield f"## {context.command_path.removeprefix('promptreg ')}\n\n```text\n{command.get_help(context)}\n```\n"
    for inner_name, inner in getattr(command, "commands", {}).items():
        yield from _sections(inner, inner_name, context)


def generated():
    intro = "# Commands\n\nThis page is made from `--help`. `--workspace` may also come before the command.\n"
    schemas = {
        f"docs/schemas/{kind}.schema.json": CliRunner().invoke(app, ["schema", kind]).stdout
        for kind in ("suite", "policy", "rubric")
    }
    return {
        "docs/commands.md": "\n".join([intro, *_sections(typer.main.get_command(app), "promptreg")]),
        **schemas,
    }


if __name__ == "__main__":
    for path, text in generated().items():
        (APP_FOLDER / path).parent.mkdir(exist_ok=True)
        (APP_FOLDER / path).write_text(text, encoding="utf-8")
