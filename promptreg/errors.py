"""Errors that are the user's to fix. They are shown as a message, never as a traceback."""


class PromptregError(Exception):
    """Says what was wrong, where, and what to do next."""


class FileError(PromptregError):
    """A fault at a place in a file."""

    def __init__(self, file: str, cause: str, *, row: int | None = None, column: str | None = None) -> None:
        place = [file]
        if row is not None:
            place.append(f"row {row}")
        if column is not None:
            place.append(f'column "{column}"')
        super().__init__(f"{', '.join(place)}: {cause}")


class DamagedRun(PromptregError):
    """Lists pass over such a run, so that one of them does not take the rest down."""
