from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Immutable, and strict about keys so that a misspelt one is an error."""

    # A command uses few of the records, so each validator is built on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)
