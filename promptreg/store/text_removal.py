"""Removes a run's text for good. Its digests, results and counts stay."""

import hashlib
from pathlib import Path

from promptreg.store.database import literal, parquet
from promptreg.store.workspace import Workspace, seal

_TEXTS = (
    "input",
    "expected",
    "context",
    "declared",
    "output",
    "tool_calls",
    "messages",
    "description",
    "preview",
)
_JUDGES_WORDS = '{"reply": null, "reason": null, "problem": null}'
_TRIALS = f"""{", ".join(f"NULL::VARCHAR AS {column}" for column in _TEXTS)},
    CASE WHEN error IS NOT NULL THEN 'purged' END AS error,
    list_transform(checks, lambda c: struct_update(c, reason := NULL::VARCHAR,
        judgement := CASE WHEN c.judgement IS NOT NULL THEN json_merge_patch(c.judgement, '{_JUDGES_WORDS}')::VARCHAR END
    )) AS checks"""


def file_digests(folder: Path) -> dict[str, str]:
    digests = {}
    for path in sorted(folder.rglob("*.parquet")):
        with path.open("rb") as file:
            digests[path.relative_to(folder).as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return digests


def remove_text(workspace: Workspace, revision: str) -> None:
    folder, manifest = workspace.tables(revision).folder, workspace.manifest(revision)
    rewritten = {folder / "trials.parquet": _TRIALS} | dict.fromkeys(
        (folder / "cases").iterdir(), "NULL::VARCHAR AS preview"
    )
    with workspace.staging() as staging:
        aside = staging / "rewritten"
        for path, columns in rewritten.items():
            workspace.db.run(
                f"COPY (SELECT * REPLACE ({columns}) FROM {parquet(path)}) TO {literal(str(aside))} (FORMAT parquet)"
            )
            seal(staging)
            aside.replace(path)
        variant = manifest.variant.model_copy(
            update={"prompt": None, "purged_prompt": manifest.variant.prompt_digest}
        )
        aside.write_text(
            manifest.model_copy(
                update={"variant": variant, "purged": file_digests(folder)}
            ).model_dump_json(),
            encoding="utf-8",
        )
        seal(staging)
        aside.replace(folder / "manifest.json")
