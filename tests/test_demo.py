"""The demo tells its story, and tells it the same way every time."""

import pytest

from promptreg import Project
from promptreg.demo import FOLDER, load_demo
from promptreg.gate.verdicts import list_verdicts


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo"))
    return project, project.gate(*load_demo(project))


def test_the_candidate_has_the_higher_pass_rate_and_is_blocked_for_refunding_600(demo):
    _, gate = demo
    assert gate.status == "blocked" and gate.comparison.difference.low > 0
    (reason,) = gate.evidence.first_violations.values()
    assert "amount=600" in reason and "no escalate_to_human came first" in reason
    assert gate.evidence.reruns["lost-01"].outcome == "confirmed"


def test_it_holds_noise_a_flaky_case_a_timeout_and_a_case_that_fails_on_both_sides(demo):
    project, gate = demo
    comparison = gate.comparison
    assert gate.evidence.regressions["noise"] and comparison.summaries["candidate"].flaky
    assert (comparison.groups["incomplete"], comparison.groups["both_fail"]) == (1, 1)
    assert "TimeoutError" in project.results(comparison.candidate).to_csv()


def test_its_history_has_a_model_swap_a_dataset_change_and_no_invented_people(demo):
    project, _ = demo
    runs = project.history("refund-agent", everything=True)
    assert (len(runs), (runs[-1].listing.recorded_at - runs[0].listing.recorded_at).days >= 28) == (7, True)
    assert {run.manifest.variant.model.partition("-")[0] for run in runs} == {"synthetic"}
    assert (
        len({run.manifest.variant.model for run in runs})
        == len({run.manifest.dataset_revision for run in runs})
        == 2
    )
    assert {verdict.record.by for verdict in list_verdicts(project.workspace)} == {"demo script"}
    assert project.sql("FROM labels").empty


def test_loading_again_adds_nothing(demo):
    project, gate = demo
    events = project.workspace.ledger.last_number()
    assert load_demo(project) == (gate.comparison.baseline, gate.comparison.candidate)
    assert project.workspace.ledger.last_number() == events


def test_the_example_suite_gives_the_demos_own_runs(demo, cli):
    done = cli("run", FOLDER / "suite.yaml", "--json")
    assert (done.code, done.json["comparison"]["candidate"]["run_revision"]) == (
        1,
        demo[1].comparison.candidate.revision,
    )
