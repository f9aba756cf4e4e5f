"""A judge check's calibration: its scores beside people's blind answers on the same outputs."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from promptreg.model.digests import short
from promptreg.model.rubric import Rubric
from promptreg.model.run import Run
from promptreg.review.calibration import Calibration, Compared, nearest_point
from promptreg.review.raters import Agreement, agreement_on
from promptreg.review.rubric_library import saved_rubrics, shipped_rubrics
from promptreg.review.votes import LABELLED, NO_OPINION, Vote, settled, standing
from promptreg.store.database import as_texts
from promptreg.store.workspace import Workspace


@dataclass(frozen=True)
class JudgedCheck:
    calibration: Calibration
    rubric: Rubric | None
    among_people: Agreement


def check_calibrations(workspace: Workspace, run: Run) -> dict[str, JudgedCheck]:
    return {
        check: _calibrate(workspace, run, check, ", ".join(names))
        for check, names in run.manifest.judges.items()
    }


def _calibrate(workspace: Workspace, run: Run, check: str, judge: str) -> JudgedCheck:
    calibration = Calibration(judge)
    tables = workspace.tables(run.revision)
    for result, count in workspace.db.rows(
        f"SELECT result, count(*) FROM {tables.checks} WHERE name = $name GROUP BY 1", name=check
    ):
        if result == "incomplete":
            calibration.incomplete = count
        else:
            calibration.verdicts[result or "scored"] = count
    rubric = _rubric_named_in(workspace, judge)
    votes = _peoples_votes(workspace, rubric) if rubric else {}
    if not rubric or not votes:
        return JudgedCheck(calibration, rubric, agreement_on([], ordinal=False))
    is_scale = rubric.deciding.type == "scale"
    units = []
    for case_id, output, said in workspace.db.rows(
        f"""SELECT case_id, output_digest, arg_min(list_filter(checks, lambda c: c.name = $name)[1], trial)
            FROM {tables.trials} WHERE case_id IN (SELECT unnest(texts($ids))) GROUP BY ALL ORDER BY ALL""",
        name=check,
        ids=as_texts(case_id for case_id, _ in votes),
    ):
        given = list(votes.get((case_id, output), {}).values())
        units.append(
            {
                vote.rater: vote.value
                for vote in given
                if not vote.adjudicates and vote.value not in NO_OPINION
            }
        )
        people = settled(given, rubric.deciding.type)
        if people is not None and said and said["result"] in ("pass", "fail"):
            value = nearest_point(said["score"]) if is_scale else said["result"]
            calibration.compared.append(
                Compared(case_id, nearest_point(people), value, said["reason"], "candidate")
            )
    return JudgedCheck(calibration, rubric, agreement_on(units, ordinal=is_scale))


def _rubric_named_in(workspace: Workspace, judge: str) -> Rubric | None:
    """Our own judge checks name their rubric's revision. Another tool's do not."""
    if not (revisions := re.findall(r"\b[0-9a-f]{8}\b", judge)):
        return None
    rubrics = [*saved_rubrics(workspace).values(), *shipped_rubrics().values()]
    return next((rubric for rubric in rubrics if short(rubric.revision) in revisions), None)


def _peoples_votes(workspace: Workspace, rubric: Rubric) -> dict[tuple[str, str], dict[Any, Vote]]:
    """By case and output, whether that output was labelled alone or in a pair."""
    subjects = [
        subject for subject in workspace.ledger.subjects(LABELLED) if subject.startswith(rubric.revision)
    ]
    votes: dict[tuple[str, str], dict[Any, Vote]] = defaultdict(dict)
    for event in standing(workspace.ledger.events_about(LABELLED, subjects)):
        for answer in event.body.get("answers", ()):
            vote = Vote(event.body["rater"], answer["criterion"], None, answer["value"], event)
            if vote.is_blind_person and vote.criterion == rubric.decides and "output" in answer:
                votes[event.subject.split("/", 2)[2], answer["output"]][vote.rater, vote.adjudicates] = vote
    return votes
