"""Mock judges, which see only what a real one is sent."""

import json

from tests.builders import add_run, trial


def verdict(reason="Because.", **answers):
    return json.dumps({"reason": reason, "answers": {k.replace("_", " "): v for k, v in answers.items()}})


def texts_in(asked):
    return [output["text"] for output in json.loads(asked.question)["outputs"].values()]


def picks_first(asked):
    return verdict(overall="A")


def picks_longer(asked):
    a, b = texts_in(asked)
    return verdict("It is *longer*.", overall="A" if len(a) > len(b) else "B")


def mixed_lengths(project, size, **fields):
    """Two ungraded runs. The candidate's output is the longer one in every third case, from the first."""

    def rows(word, is_longer):
        return [
            trial(f"c{i}", None, output=f"{word} answer {i}" + " at length" * is_longer(i), **fields)
            for i in range(size)
        ]

    return (
        add_run(project, rows("old", lambda i: i % 3 > 0), "before"),
        add_run(project, rows("new", lambda i: i % 3 == 0), "after"),
    )


def judge_command(mock, *more, model="judge-1"):
    return ("judge", "before", "after", "--model", model, "--base-url", f"{mock.url}/v1", *more)


def import_pandalm(samples, project, cli):
    pairs, verdicts = (
        samples / "pandalm" / "testset-v1.json",
        samples / "pandalm" / "gpt-3.5-turbo-testset-v1.json",
    )
    project.import_runs(
        pairs,
        mapping=["case_id=idx", "input=instruction", "input=input", "output=response1", "output=response2"],
    )
    bring = ("review", "import", "response1", "response2")
    cli(
        *bring,
        pairs,
        "--map=case_id=idx",
        *(f"--map=choice=annotator{n}" for n in (1, 2, 3)),
        "--choices=1,2,0",
    )
    cli(
        *bring,
        verdicts,
        "--map=case_id=idx",
        "--map=choice=gpt_result",
        "--choices=1,2,Tie",
        "--rater=gpt-3.5",
        "--judge",
    )
