"""Users, their personal links, and which browser is whose. These are not events, and no bundle holds them."""

import secrets
import time
from hashlib import sha256
from typing import Literal, NamedTuple, get_args

from promptreg.errors import PromptregError
from promptreg.store.ledger import Ledger

Role = Literal["reviewer", "viewer", "lead"]
ROLES: tuple[Role, ...] = get_args(Role)
OPENID = "openid"
SIGNED_IN_SECONDS = 30 * 24 * 3600
LONGEST_NAME = 100


class User(NamedTuple):
    name: str
    role: Role
    link: str | None  # the hash of their personal link; None for someone who signs in by OpenID
    revoked: bool


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def hashed(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


def tidy_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise PromptregError(f"A name needs 1 to {LONGEST_NAME} characters.")
    return name


class People:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def users(self) -> list[User]:
        rows = self._ledger.query("SELECT name, role, link, revoked FROM users ORDER BY name")
        return [User(name, role, link, bool(revoked)) for name, role, link, revoked in rows]

    def add(self, name: str, role: str, *, openid: bool = False) -> str | None:
        """Returns the secret of a new personal link. Any earlier link of theirs stops working."""
        if role not in ROLES:
            raise PromptregError(f'"{role}" is not a role. The roles are: {", ".join(ROLES)}.')
        if openid and "@" not in name:
            raise PromptregError("Someone who signs in by OpenID is named by their e-mail address.")
        secret = None if openid else new_secret()
        with self._ledger.transaction() as db:
            db.execute(
                "INSERT INTO users VALUES (?, ?, ?, 0) ON CONFLICT DO UPDATE SET role = excluded.role, link = excluded.link, revoked = 0",
                (tidy_name(name), role, secret and hashed(secret)),
            )
        return secret

    def revoke(self, name: str) -> None:
        with self._ledger.transaction() as db:
            if not db.execute("UPDATE users SET revoked = 1 WHERE name = ?", (name,)).rowcount:
                raise PromptregError(f'There is no user "{name}". "promptreg user list" shows them.')

    def with_link(self, secret: str) -> User | None:
        return next((user for user in self.users() if user.link == hashed(secret) and not user.revoked), None)

    def with_address(self, address: str) -> User | None:
        matches = (user for user in self.users() if user.name.lower() == address.lower())
        return next((user for user in matches if user.link is None and not user.revoked), None)

    def sign_in(self, browser: str, user: User) -> None:
        with self._ledger.transaction() as db:
            row = (browser, user.name, user.link or OPENID, time.time() + SIGNED_IN_SECONDS)
            db.execute("INSERT OR REPLACE INTO browsers VALUES (?, ?, ?, ?)", row)

    def signed_in(self, browser: str | None) -> User | None:
        rows = self._ledger.query(
            """SELECT users.name, role, link FROM browsers JOIN users ON users.name = browsers.name
               WHERE id = ? AND until > ? AND NOT revoked AND signed_in_by = coalesce(link, ?)""",
            browser,
            time.time(),
            OPENID,
        )
        return User(rows[0][0], rows[0][1], rows[0][2], revoked=False) if rows else None

    def forget(self, browser: str) -> None:
        with self._ledger.transaction() as db:
            db.execute("DELETE FROM browsers WHERE id = ?", (browser,))

    def name_given(self, browser: str | None) -> str | None:
        rows = self._ledger.query("SELECT name FROM browsers WHERE id = ?", browser)
        return rows[0][0] if rows else None

    def give_name(self, browser: str, name: str) -> str:
        """Where there is no sign-in. "ann" is the Ann who came before, not a second rater."""
        name = tidy_name(name)
        with self._ledger.transaction() as db:
            known = (row[0] for row in db.execute("SELECT name FROM browsers").fetchall())
            name = next((other for other in known if other.casefold() == name.casefold()), name)
            db.execute("INSERT OR REPLACE INTO browsers VALUES (?, ?, NULL, NULL)", (browser, name))
        return name
