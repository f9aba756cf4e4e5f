"""Having a judge model label pairs, and reading what judges replied."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from promptreg.cli import options as o
from promptreg.cli.output import progress, say, say_json, say_table
from promptreg.cli.review import RubricName, Runs, say_judge, subject_from
from promptreg.errors import PromptregError

if TYPE_CHECKING:
    from promptreg.runner.pair_judging import JudgedPairs

_INTERRUPTED = 130
_AGAIN = "Run the same command again to go on; no finished call is repeated."
_MODELS_WORDS = ("reply", "reason", "problem")


def judge(
    baseline: o.Baseline,
    candidate: o.Candidate,
    model: Annotated[str | None, Option(help="The judge model.")] = None,
    provider: Annotated[str | None, Option(help="openai (the default), openrouter or anthropic.")] = None,
    base_url: Annotated[
        str | None, Option(help="The provider's address, where it is not the usual one.")
    ] = None,
    api_key_env: Annotated[str | None, Option(help="The environment variable that holds the key.")] = None,
    settings: Annotated[
        list[str] | None, Option("--setting", metavar="NAME=JSON", help="Such as temperature=0. Repeatable.")
    ] = None,
    price: Annotated[str | None, Option(metavar="IN,OUT", help="US dollars for a million tokens.")] = None,
    structured_output: Annotated[
        bool, Option("--structured-output", help="Have the server enforce the reply's schema.")
    ] = False,
    allow_self_judging: Annotated[
        bool, Option("--allow-self-judging", help="Allow the judge to be the model under test.")
    ] = False,
    config: Annotated[
        Path | None, Option(help="A YAML file that declares the judge. Options override it.")
    ] = None,
    rubric: RubricName = None,
    name: Annotated[str | None, Option(help="The name that its verdicts go by. Default: the model.")] = None,
    sample: Annotated[int | None, Option(min=1, help="Only this many pairs, drawn at random.")] = None,
    labelled: Annotated[bool, Option("--labelled", help="Only pairs that people have labelled.")] = False,
    concurrency: Annotated[int, Option(min=1, help="Calls at once.")] = 8,
    max_cost: Annotated[float | None, Option(min=0, help="Stop before spending more US dollars.")] = None,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """Have a judge model label the pairs, blind and in both orders. Exits with 3 if any is left incomplete."""
    from promptreg.gate.findings import EXIT_CODES
    from promptreg.importers.source import Source
    from promptreg.model.judge import JudgeSpec
    from promptreg.runner.suite_yaml import SuiteYaml

    if not model and not config:
        raise PromptregError("Name the judge with --model, or declare it in a file and give --config.")
    declared: dict[str, Any] = {"provider": {"type": "openai"}, "settings": {}}
    if config:
        declared = SuiteYaml(Source(config)).as_model(JudgeSpec).model_dump()
    declared["provider"] |= _given(
        type=provider, base_url=base_url, api_key_env=api_key_env, price=_price(price)
    )
    declared["settings"] |= dict(map(_setting, settings or ()))
    declared |= _given(
        model=model, structured_output=structured_output, allow_self_judging=allow_self_judging
    )
    try:
        with progress("Judging") as advance:
            judged = o.project_at(workspace).judge(
                baseline,
                candidate,
                declared,
                rubric=rubric,
                progress=advance,
                name=name,
                sample=sample,
                labelled=labelled,
                concurrency=concurrency,
                max_cost=max_cost,
                folder=config.parent if config else Path(),
            )
    except KeyboardInterrupt:
        say(f"Interrupted. {_AGAIN}", err=True)
        raise typer.Exit(_INTERRUPTED) from None
    say_json(judged.to_json()) if as_json else _say_judged(judged)
    raise typer.Exit(0 if judged.is_complete else EXIT_CODES["incomplete"])


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value}


def _price(text: str | None) -> dict[str, str] | None:
    if text and text.count(",") != 1:
        raise PromptregError("--price takes two numbers, for input and output, such as --price 0.5,2.")
    return dict(zip(("input", "output"), text.split(","), strict=True)) if text else None


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise PromptregError("--setting takes NAME=VALUE, such as --setting temperature=0.")
    try:
        return name, json.loads(value)
    except ValueError:
        return name, value


def _say_judged(judged: "JudgedPairs") -> None:
    from promptreg.phrases import plural

    cost = f"; cost {judged.spent.in_words()}" if judged.calls else ""
    say(
        f"Judged {judged.judged:,} of {plural(judged.chosen, 'pair')} by {judged.rubric.title}, in both orders. "
        f"{plural(judged.calls, 'new call')}{cost}."
    )
    if judged.identical or judged.unlabellable:
        say(
            f"Left out: {judged.identical:,} with identical outputs, {judged.unlabellable:,} errored, missing or edited."
        )
    if not judged.is_complete:
        why = judged.stopped or judged.problem
        say(f"{why} {_AGAIN}" if why else "No pair has two outputs to judge.", status="incomplete")
    say_judge(judged.calibration)


def judgements(
    runs: Runs,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Write them as .csv, .json, .jsonl, .parquet or .xlsx.")
    ] = None,
    redact: o.Redact = True,
    patterns: o.Patterns = None,
    no_text: o.NoText = False,
    as_json: o.Json = False,
    workspace: o.Workspace = None,
) -> None:
    """List every call to a judge, with its raw reply and cost: on two runs' pairs, or by one run's checks."""
    from promptreg.phrases import money, plural
    from promptreg.reports.tables import batch_of, write_table
    from promptreg.review.judgements import judgement_rows

    mask = o.masker(redact, patterns, no_text)
    rows = [
        row | {name: mask(row.get(name)) for name in _MODELS_WORDS}
        for row in judgement_rows(subject_from(runs, workspace))
    ]
    if as_json:
        say_json({"judgements": rows, "masked": mask.counts.total()})
    elif not rows:
        raise PromptregError(
            "There is no such judgement. Name two runs for their pairs, or one for its checks."
        )
    elif output:
        # As text, because one column of a table cannot hold both words and points.
        nested = ("settings", "answers")
        flat = (
            row | {name: json.dumps(row.get(name), ensure_ascii=False) for name in nested} for row in rows
        )
        write_table(output, batch_of(flat))
        say(f"Wrote {plural(len(rows), 'judgement')} to {output}. {mask.in_words()}")
    else:
        say_table(
            [
                {
                    "Case": row["case_id"],
                    "Asked": f"{row['first']} first" if "first" in row else row["check"],
                    "Served by": row.get("served_model"),
                    "Cost": money(row.get("cost"), "USD"),
                    "Reply": row["reply"] or row["problem"],
                }
                for row in rows
            ]
        )
