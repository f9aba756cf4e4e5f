import http.client
import re
import sys
from pathlib import Path

import pytest
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

from promptreg.locations import APP_FOLDER
from promptreg.store.people import People
from tests.browser.actions import all_saved, at_rest, key_for, press_on_item, record_verdict, visit
from tests.browser.dashboard import Server, free_port
from tests.builders import open_text_pair
from tests.reviewing import Desk

PAGES = ("runs", "compare", "review", "decision", "history", "judges")
REACHES = {"reviewer": {"review"}, "viewer": set(PAGES) - {"review"}, "lead": set(PAGES)}
WRITES = "Record the verdict|Start a blind review|Review with choices|Close the review|Upload|Bring labels in"


def status_of(server, path="/", method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    connection.request(
        method, path, headers={name.replace("_", "-"): value for name, value in headers.items()}
    )
    return connection.getresponse().status


def websocket_status(server, **headers):
    opening = {
        "Upgrade": "websocket",
        "Connection": "Upgrade",
        "Sec_WebSocket_Version": "13",
        "Sec_WebSocket_Key": "MDEyMzQ1Njc4OWFiY2RlZg==",
    }
    return status_of(server, "/_stcore/stream", **opening, **headers)


def pages_reached(page, url):
    reached = set()
    for name in PAGES:
        visit(page, f"{url}/{name}")
        if (
            not page.get_by_text("Your role does not allow this")
            .or_(page.get_by_text("Sign in to continue"))
            .count()
        ):
            reached.add(name)
    return reached


def check_role(page, url, role):
    assert pages_reached(page, url) == REACHES[role]
    visit(page, f"{url}/decision")
    assert bool(page.get_by_role("button", name=re.compile(WRITES)).count()) == (role == "lead")


def test_streamlit_run_serves_only_this_machine_and_its_own_pages(project):
    def command(port):
        return [
            sys.executable,
            "-m",
            "streamlit",
            "run",
            str(APP_FOLDER / "app.py"),
            "--server.port",
            str(port),
        ]

    with Server(project.workspace.path, command) as server:
        assert (status_of(server), websocket_status(server, Origin=server.url)) == (200, 101)
        for foreign in (
            {"Host": "evil.test"},
            {"Origin": "http://evil.test"},
            {"Origin": "http://127.0.0.1:1"},
            {"X_Forwarded_For": "203.0.113.9"},
        ):
            assert (status_of(server, **foreign), websocket_status(server, **foreign)) == (403, 403), foreign
        assert f"URL: {server.url}" in server.log.read_text()


def test_a_file_opens_in_the_browser_as_a_comparison(project, page):
    def command(port):
        return [
            sys.executable,
            "-m",
            "promptreg",
            "ui",
            APP_FOLDER / "docs" / "examples" / "replies.csv",
            "--port",
            str(port),
        ]

    with Server(project.workspace.path, command, env={"BROWSER": "echo opened %s"}) as server:
        visit(page, server.url)
        expect(page.locator(".status")).to_contain_text("30 of 30 ungraded pairs")
        assert f"opened {server.url}" in server.log.read_text()


@pytest.mark.parametrize("option", [("--host", "0.0.0.0"), ("--public-url", "https://evals.example.com")])
def test_sharing_needs_sign_in(cli, option):
    finished = cli("ui", *option, "--no-browser")
    assert (finished.code, "promptreg user add" in finished.err) == (2, True)


def test_personal_links_give_each_role_its_pages_until_revoked(project, cli, server, new_page):
    desk = Desk(project, open_text_pair(project, 20))
    links = {
        role: cli("user", "add", f"The {role}", "--role", role, "--url", server.url, "--json").json["link"]
        for role in REACHES
    }
    stranger = new_page()
    assert pages_reached(stranger, server.url) == set()
    pages = {role: new_page() for role in REACHES}
    for role, page in pages.items():
        visit(page, links[role])
        assert "token" not in page.url
        assert (
            links[role].partition("=")[2].encode()
            not in (project.workspace.path / "ledger.sqlite").read_bytes()
        )
        check_role(page, server.url, role)

    record_verdict(pages["lead"], "Revise", "More labels")
    assert project.sql("FROM verdicts")["decided_by"].tolist() == ["The lead"]
    with pages["viewer"].expect_download() as download:
        pages["viewer"].get_by_role("button", name="Markdown").click()
    assert [page.request.get(download.value.url).status for page in (stranger, pages["reviewer"])] == [
        403,
        403,
    ]
    assert pages["viewer"].request.put(f"{server.url}/_stcore/upload_file/a/b").status == 403

    reviewer = pages["reviewer"]
    visit(reviewer, server.url)
    press_on_item(reviewer, key_for("new"))
    all_saved(reviewer)
    cli("user", "revoke", "The reviewer")
    press_on_item(reviewer, key_for("new"))
    expect(reviewer.get_by_text("You are not signed in")).to_be_visible()
    assert [(rater.name, rater.labelled) for rater in desk.status.people] == [("The reviewer", 1)]
    assert reviewer.goto(links["reviewer"]).status == 403
    assert (status_of(server, Host="evil.test"), websocket_status(server, Origin="http://evil.test")) == (
        403,
        403,
    )


def test_openid_gives_roles_by_verified_address(project, chromium, new_page):
    Desk(project, open_text_pair(project, 3))
    people, port = People(project.workspace.ledger), free_port()
    for role in REACHES:
        people.add(f"{role}@example.com", role, openid=True)
    claims = {role: {"email": f"{role.upper()}@example.com", "email_verified": True} for role in REACHES}
    claims |= {
        "unverified": {"email": "lead@example.com", "email_verified": False},
        "unknown": {"email": "x@example.com", "email_verified": True},
    }
    with run_server_in_thread(
        user_claims=[User(sub=name, claims=claim) for name, claim in claims.items()]
    ) as provider:
        Path(".streamlit").mkdir()
        Path(".streamlit/secrets.toml").write_text(
            f'[auth]\nredirect_uri = "http://127.0.0.1:{port}/oauth2callback"\ncookie_secret = "{"x" * 40}"\nclient_id = "promptreg"\n'
            f'client_secret = "secret"\nserver_metadata_url = "http://127.0.0.1:{provider.server_port}/.well-known/openid-configuration"\n'
        )
        with Server(project.workspace.path, port=port) as server:
            for name in claims:
                page = new_page()
                visit(page, f"{server.url}/compare")
                page.get_by_role("button", name="Sign in with OpenID").click()
                page.get_by_role("button", name=name, exact=True).click()
                page.wait_for_url(f"{server.url}/**")
                at_rest(page)
                if name in REACHES:
                    check_role(page, server.url, name)
                else:
                    expect(page.get_by_text("You have no role here")).to_be_visible()
