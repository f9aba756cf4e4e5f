"""A run's conditions in the ledger. The gate reads them, so this stays light to import."""

from promptreg.model.conditions import Conditions
from promptreg.store.ledger import Event
from promptreg.store.workspace import Workspace

_RECORDED = "run_conditions"


def conditions_event(revision: str, conditions: Conditions) -> Event:
    return Event.of(_RECORDED, revision, conditions)


def conditions_of(workspace: Workspace, revision: str) -> Conditions | None:
    """None for an imported run. A deterministic target can give the same run twice; the later counts."""
    events = workspace.ledger.events(_RECORDED, revision)
    return Conditions.model_validate(events[-1].body) if events else None
