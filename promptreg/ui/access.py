"""Who is at this browser, and what they may do. Every page, fragment and write asks here."""

from dataclasses import dataclass

import streamlit as st

from promptreg.errors import PromptregError
from promptreg.review.exposure import Person
from promptreg.store.people import People, Role, User, hashed
from promptreg.ui.shared import project

COOKIE = "promptreg_browser"
_ABILITIES: dict[Role, set[str]] = {
    "reviewer": {"label"},
    "viewer": {"browse"},
    "lead": {"label", "browse", "decide"},
}


@dataclass(frozen=True)
class Visitor:
    person: Person
    role: Role | None
    is_signed_in: bool = False

    def may(self, ability: str) -> bool:
        return self.role is not None and ability in _ABILITIES[self.role]


def people() -> People:
    return People(project().workspace.ledger)


def has_openid() -> bool:
    return bool(st.secrets.load_if_toml_exists() and st.secrets.get("auth"))


def sign_in_is_on() -> bool:
    """Once a workspace has had a user, it stays closed even if all are revoked."""
    return bool(people().users()) or has_openid()


def _by_openid(browser: str | None) -> User | None:
    if not st.user.get("is_logged_in") or st.user.get("email_verified") not in (True, "true"):
        return None
    user = people().with_address(str(st.user.get("email") or ""))
    if user and browser and people().signed_in(browser) != user:
        people().sign_in(browser, user)  # so that the guard knows them on downloads and uploads
    return user


def visitor() -> Visitor:
    secret = st.context.cookies.get(COOKIE)
    browser = hashed(secret) if secret else None
    if not sign_in_is_on():
        name = people().name_given(browser) or st.session_state.get("name_given")
        return Visitor(Person(name, browser), "lead")
    by_link = people().signed_in(browser)
    user = by_link if by_link and by_link.link else _by_openid(browser)
    return Visitor(Person(user and user.name, browser), user and user.role, is_signed_in=user is not None)


def require(ability: str) -> Visitor:
    current = visitor()
    if not current.may(ability):
        where = " Your work is on the Review page." if current.role == "reviewer" else ""
        raise PromptregError(
            f"Your role does not allow this.{where}" if current.role else "You are not signed in."
        )
    return current


def remember_name(name: str) -> str:
    """The name to record. A signed-in person's own name is used, whatever was typed."""
    current = visitor()
    if current.is_signed_in and current.person.name:
        return current.person.name
    st.session_state["name_given"] = name = people().give_name(current.person.browser or "", name)
    return name


def name_field(key: str) -> str:
    current = visitor()
    return st.text_input("Your name", current.person.name or "", key=key, disabled=current.is_signed_in)
