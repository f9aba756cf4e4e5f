from promptreg.model.review import ReviewChoices
from promptreg.review.items import Subject
from promptreg.review.reviews import list_reviews, start_review
from promptreg.review.rubric_library import DEFAULT_RUBRIC, shipped_rubrics
from tests.builders import add_run, open_text_pair, trials
from tests.importers.examples import decided_pair


def names(cli, *options):
    return [run["name"] for run in cli("runs", "--json", *options).json["runs"]]


def test_a_renamed_run_keeps_its_id_and_its_file_still_adds_nothing(project, cli):
    run = add_run(project, trials("pf"), "first")
    assert cli("runs", "rename", "first", "March").code == 0
    assert (project.run("March").id, add_run(project, trials("pf"), "first").name) == (run.id, "March")
    assert names(cli) == ["March"]
    assert cli("runs", "rename", "March", " ").code == 2


def test_an_archived_run_is_hidden_and_still_usable(project, cli):
    add_run(project, trials("pf"), "old")
    add_run(project, trials("pp"), "new")
    cli("runs", "archive", "old")
    assert (names(cli), names(cli, "--archived")) == (["new"], ["old"])
    assert cli("compare", "old", "new", "--json").json["pairs"]["fixed"] == 1
    cli("runs", "restore", "old")
    assert names(cli) == ["new", "old"]


def test_a_deleted_run_loses_its_files_and_can_be_imported_again(project, cli):
    run = add_run(project, trials("pf"), "old")
    cli("runs", "rename", "old", "renamed")
    cli("runs", "delete", "renamed")
    assert (names(cli), list(project.workspace.path.glob("*/*"))) == ([], [])
    assert add_run(project, trials("pf"), "old").id == run.id
    assert (names(cli), cli("verify").code) == (["old"], 0)


def test_deleting_one_of_two_names_keeps_the_files(project, cli):
    add_run(project, trials("pf"), "one")
    add_run(project, trials("pf"), "two")
    cli("runs", "delete", "one")
    assert len(project.results("two")) == 2


def test_a_run_under_a_verdict_is_deleted_only_by_force(project, cli):
    decided_pair(project)
    for name in ("old", "new"):
        refused = cli("runs", "delete", name)
        assert (refused.code, "evidence for 1 verdict" in refused.err) == (2, True)
    assert (cli("runs", "delete", "old", "--force").code, names(cli)) == (0, ["new"])


def test_forcing_out_a_run_closes_its_review(project, cli):
    subject = Subject(project.workspace, *open_text_pair(project, 2))
    start_review(subject, shipped_rubrics()[DEFAULT_RUBRIC], ReviewChoices())
    assert "evidence for 1 review" in cli("runs", "delete", "after").err
    cli("runs", "delete", "after", "--force")
    assert list_reviews(project.workspace)[0].ended_at
