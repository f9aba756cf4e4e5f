"""A comparison is fair only if the model that answered is the one that was meant."""

from collections.abc import Iterator

from promptreg.compare.comparison import SIDES
from promptreg.gate.evidence import Evidence
from promptreg.gate.findings import Finding
from promptreg.phrases import listed

_REMEDY = "Ask for a dated model id, and run both sides again."


def served_model(evidence: Evidence) -> Iterator[Finding]:
    before, after = (evidence.comparison.run(side).manifest for side in SIDES)
    for side, manifest in zip(SIDES, (before, after), strict=True):
        if len(served := manifest.served_models) > 1:
            message = f"The served model changed within the {side}: {listed(served)}."
            yield Finding(
                "served_model", "needs-review", message, "1 model", f"{len(served)} models", remedy=_REMEDY
            )
    for side, manifest in zip(SIDES, (before, after), strict=True):
        again = {model for run in evidence.rerun_runs[side] for model in run.manifest.served_models}
        if manifest.served_models and (others := sorted(again.difference(manifest.served_models))):
            observed = f"{listed(manifest.served_models)}, then {listed(others)}"
            message = f"The {side}'s re-runs were served by another model: {observed}."
            yield Finding("served_model", "needs-review", message, "the same model", observed, remedy=_REMEDY)
    asked = before.variant.model
    if (
        asked
        and asked == after.variant.model
        and before.served_models
        and after.served_models
        and before.served_models != after.served_models
    ):
        observed = f"{listed(before.served_models)}, then {listed(after.served_models)}"
        yield Finding(
            "served_model",
            "needs-review",
            f"Both runs asked for {asked}, and were served {observed}.",
            "the same model",
            observed,
            remedy=_REMEDY,
        )
