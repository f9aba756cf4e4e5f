"""Pairs two runs' cases by id, and puts each pair in exactly one group."""

from dataclasses import dataclass

from promptreg.model.run import Run
from promptreg.store.database import as_texts
from promptreg.store.workspace import Workspace

GROUPS = {
    "missing": "The case is on one side only",
    "edited": "Same id, but the case's definition differs",
    "regressed": "The case, or one of its checks, went from pass to fail",
    "ungraded": "No check decides the case on either side",
    "incomplete": "A trial or a check has no result on one side or both",
    "fixed": "The case went from fail to pass",
    "both_fail": "It fails on both sides: suspect the test before the candidate",
    "both_pass": "It passes on both sides",
}
WORST_FIRST = ("regressed", "missing", "edited", "incomplete", "both_fail", "ungraded", "fixed", "both_pass")


@dataclass(frozen=True)
class Scope:
    """What a policy and a stage change about a comparison."""

    sets: tuple[str, ...] | None = None
    hard_checks: tuple[str, ...] = ()
    hard_sets: tuple[str, ...] = ()
    lower_is_better: tuple[str, ...] = ()
    score_spans: tuple[tuple[str, float], ...] = ()  # the range of each score whose scale is declared


# In the table that this makes, b_ columns are the baseline's and c_ columns the candidate's.
# What either side declares hard, first priority or in a set holds for both, so that
# a candidate cannot pass by leaving a declaration out. A file has no plan of its repeats, so a side lacks
# trials where it has fewer than it gave other cases, unless the other side is just as short.
_PAIRS = """
CREATE TABLE {table} AS
WITH joined AS (
    SELECT case_id, coalesce(c."set", b."set") AS "set", coalesce(c.type, b.type) AS type,
        least(b.priority, c.priority) AS priority, coalesce(c.tags, b.tags) AS tags,
        $every_set OR {in_sets} AS selected, {in_hard_sets} AS hard_set, {edited} AS edited, {sides}
    FROM {baseline} b FULL JOIN {candidate} c USING (case_id)
), hardened AS (
    SELECT *,
        CASE WHEN b_seen_failing IS NOT NULL THEN nullif(list_filter(b_seen_failing, lambda name: {is_hard}), []) END
            AS b_broken,
        CASE WHEN c_seen_failing IS NOT NULL THEN nullif(list_filter(c_seen_failing, lambda name: {is_hard}), []) END
            AS c_broken,
        coalesce(b_ungraded = b_trials AND c_ungraded = c_trials, false) AS ungraded,
        coalesce((b_trials < $b_repeats) <> (c_trials < $c_repeats)
            OR b_trials < least(c_trials, $b_most) OR c_trials < least(b_trials, $c_most), false)
            AND b_trials IS NOT NULL AND c_trials IS NOT NULL AS lacks_trials
    FROM joined
), graded AS (
    SELECT * REPLACE (
        CASE WHEN b_broken IS NULL THEN b_result ELSE 'fail' END AS b_result,
        CASE WHEN c_broken IS NULL THEN c_result ELSE 'fail' END AS c_result,
        CASE WHEN b_broken IS NULL THEN b_failed ELSE list_sort(list_distinct(list_concat(b_failed, b_broken))) END AS b_failed,
        CASE WHEN c_broken IS NULL THEN c_failed ELSE list_sort(list_distinct(list_concat(c_failed, c_broken))) END AS c_failed
    ),
    b_trials IS NOT NULL AND c_trials IS NOT NULL AND NOT ungraded AND (
        b_passes + b_fails < b_trials OR c_passes + c_fails < c_trials OR lacks_trials
        OR b_undecided IS NOT NULL OR c_undecided IS NOT NULL OR b_check_names IS DISTINCT FROM c_check_names
    ) AS has_gap
    FROM hardened
), compared AS (
    SELECT *,
        CASE WHEN c_failed IS NOT NULL THEN nullif(list_filter(c_failed, lambda name:
            has(texts(b_check_names), name) AND NOT has(b_failed, name) AND NOT has(b_undecided, name)), [])
        END AS regressed_checks,
        CASE WHEN has_gap THEN hard_set OR coalesce(len(list_filter(
            list_concat(texts(b_check_names), texts(c_check_names)),
            lambda name: ({is_hard}) AND (lacks_trials OR has(b_undecided, name) OR has(c_undecided, name)
                OR NOT has(texts(b_check_names), name) OR NOT has(texts(c_check_names), name)))) > 0, false)
        ELSE false END AS has_hard_gap,
        has_gap AND coalesce(len(list_concat(texts(b_check_names), texts(c_check_names))), 0) = 0 AS lacks_all_checks
    FROM graded
)
SELECT * EXCLUDE (b_seen_failing, c_seen_failing, b_hard_names, c_hard_names, b_check_names, c_check_names,
        edited, ungraded) REPLACE (b_result::{results} AS b_result, c_result::{results} AS c_result),
    (CASE WHEN b_trials IS NULL OR c_trials IS NULL THEN 'missing'
         WHEN edited THEN 'edited'
         WHEN (b_result = 'pass' AND c_result = 'fail') OR regressed_checks IS NOT NULL THEN 'regressed'
         WHEN ungraded THEN 'ungraded'
         WHEN has_gap THEN 'incomplete'
         WHEN b_result = 'fail' AND c_result = 'pass' THEN 'fixed'
         WHEN c_result = 'fail' THEN 'both_fail'
         ELSE 'both_pass' END)::ENUM({groups}) AS "group",
    b_trials IS NOT NULL AND c_trials IS NOT NULL AND NOT edited AND NOT has_gap AS complete
FROM compared
"""

_SIDE_COLUMNS = (
    *("first_row", "last_row", "trials", "passes", "fails", "ungraded", "result"),
    *("check_names", "hard_names", "failed", "seen_failing", "undecided"),
)
# A model's opinion is no invariant, even in a hard set.
_IS_HARD = """(hard_set AND NOT has(texts($judged), name)) OR has(texts($hard_checks), name)
    OR has(texts(b_hard_names), name) OR has(texts(c_hard_names), name)"""
# A definition is a list of "part:digest". Only a part that both sides record can differ.
EDITED = """CASE WHEN b.definition <> c.definition THEN len(list_filter(string_split(b.definition, ' '), lambda part:
    contains(' ' || c.definition, ' ' || split_part(part, ':', 1) || ':') AND NOT contains(c.definition, part))) > 0
    ELSE false END"""


def _either_set_in(parameter: str, sets: tuple[str, ...] | None) -> str:
    if not sets:
        return "false"
    return f'(has(texts(${parameter}), lower(b."set")) OR has(texts(${parameter}), lower(c."set")))'


def _most_trials(workspace: Workspace, run: Run) -> int:
    summary = run.manifest.summary
    if summary.trials.total == summary.cases.total:
        return 1
    return int(workspace.db.row(f"SELECT max(trials) FROM {workspace.tables(run.revision).cases}")[0])


def create_pairs(workspace: Workspace, baseline: Run, candidate: Run, scope: Scope) -> str:
    """Makes the table of pairs and returns its name."""
    table = workspace.db.new_name("pairs")
    same_dataset = baseline.manifest.dataset_revision == candidate.manifest.dataset_revision
    sql = _PAIRS.format(
        table=table,
        baseline=workspace.tables(baseline.revision).cases,
        candidate=workspace.tables(candidate.revision).cases,
        sides=", ".join(f"{side}.{column} AS {side}_{column}" for side in "bc" for column in _SIDE_COLUMNS),
        in_sets=_either_set_in("sets", scope.sets),
        in_hard_sets=_either_set_in("hard_sets", scope.hard_sets),
        edited="false" if same_dataset else EDITED,
        is_hard=_IS_HARD,
        results="ENUM('fail', 'incomplete', 'pass')",
        groups=", ".join(f"'{group}'" for group in WORST_FIRST),
    )
    workspace.db.run(
        sql,
        every_set=scope.sets is None,
        sets=as_texts(name.lower() for name in scope.sets or ()),
        hard_sets=as_texts(name.lower() for name in scope.hard_sets),
        hard_checks=as_texts(scope.hard_checks),
        b_repeats=baseline.manifest.summary.repeats,
        c_repeats=candidate.manifest.summary.repeats,
        b_most=_most_trials(workspace, baseline),
        c_most=_most_trials(workspace, candidate),
        judged=as_texts(baseline.manifest.judges | candidate.manifest.judges),
    )
    return table
