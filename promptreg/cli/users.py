"""Who may sign in to a shared dashboard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from promptreg.cli import options as o
from promptreg.cli.output import say, say_json, say_table

if TYPE_CHECKING:
    from promptreg.store.people import People

app = typer.Typer(
    help="Give people a role on a shared dashboard. The first user turns sign-in on.", no_args_is_help=True
)

Name = Annotated[str, Argument(help="Their name; with --openid, their e-mail address.")]


def _people(workspace: Path | None) -> "People":
    from promptreg.store.people import People
    from promptreg.store.workspace import Workspace

    return People(Workspace(workspace).ledger)


@app.command()
def add(
    name: Name,
    role: Annotated[
        str, Option(help="reviewer labels blind; viewer browses; lead does both, imports and decides.")
    ],
    url: Annotated[str, Option(help="The dashboard's address, for the link.")] = "http://127.0.0.1:8501",
    openid: Annotated[
        bool, Option("--openid", help="They sign in through your OpenID provider, and get no link.")
    ] = False,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Add someone, or change their role, and print their personal link. An earlier link of theirs stops working."""
    secret = _people(workspace).add(name, role, openid=openid)
    link = secret and f"{url.rstrip('/')}/signin?token={secret}"
    if as_json:
        say_json({"name": name, "role": role, "link": link})
    elif link:
        say(
            f"{name} is a {role}. This link signs them in. It is shown only now, so send it to them privately:\n{link}"
        )
    else:
        say(f"{name} is a {role}, once the provider has verified that address.")


@app.command("list")
def list_(as_json: o.Json = False, workspace: o.Workspace = None) -> None:
    """List the users."""
    rows = [
        {
            "name": user.name,
            "role": user.role,
            "sign_in": "revoked" if user.revoked else "link" if user.link else "openid",
        }
        for user in _people(workspace).users()
    ]
    if as_json:
        say_json({"users": rows})
    elif rows:
        say_table(rows)
    else:
        say("There are no users, so the dashboard has no sign-in and serves only its own machine.")


@app.command()
def revoke(name: Name, workspace: o.Workspace = None) -> None:
    """End someone's access at once, in open tabs too. Their labels and verdicts stay."""
    _people(workspace).revoke(name)
    say(f"{name} can no longer sign in.")
