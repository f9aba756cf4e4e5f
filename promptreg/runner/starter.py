"""The suite that "promptreg init" writes."""

from pathlib import Path

from promptreg.errors import PromptregError

_FILES = ("suite.yaml", "agent.py")


def write_starter(folder: Path) -> list[Path]:
    """The suite's own file comes first. Nothing is overwritten."""
    paths = [folder / name for name in _FILES]
    if taken := [path for path in paths if path.exists()]:
        raise PromptregError(f'{taken[0]} already exists. Name another folder, as in "promptreg init evals".')
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in paths:
            path.write_bytes((Path(__file__).with_name("starter_files") / f"{path.name}.txt").read_bytes())
    except OSError as error:
        raise PromptregError(f"{folder} could not be written: {error.strerror}.") from error
    return paths
