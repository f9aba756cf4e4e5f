"""Which column of a table feeds which field of which run."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from re import sub

from promptreg.errors import FileError, PromptregError
from promptreg.importers.headers import FIELDS, PER_RUN, meaning, sort_out_outputs
from promptreg.importers.tables.table import header_key
from promptreg.phrases import listed

Mapping = Sequence[tuple[str, str]]
_EVIDENCE = ("output", "messages", "tool_calls", "result", "score", "checks", "error")


class UnclearColumns(FileError):
    def __init__(self, file: str, cause: str, columns: Sequence[str], suggestion: Mapping) -> None:
        line = " ".join(f"--map {shlex.quote(f'{field}={column}')}" for field, column in suggestion)
        super().__init__(
            file, f"{cause} Its columns are: {listed(columns, 40)}. Say which is which, for example: {line}"
        )
        self.file, self.cause, self.columns, self.suggestion = file, cause, columns, suggestion


@dataclass(frozen=True)
class Layout:
    """The columns of one run. A wide table has one for each variant, named after its output's column."""

    name: str | None
    columns: dict[str, str]
    joined_inputs: list[str]
    own_checks: Sequence[
        tuple[str, str]
    ] = ()  # (result or score, column), each a check named after its column


def parse_mapping(pairs: Iterable[str], fields: Collection[str] = FIELDS) -> list[tuple[str, str]]:
    mapping = []
    for pair in pairs:
        field, equals, column = (part.strip() for part in pair.partition("="))
        if not equals:
            raise PromptregError(f'--map takes FIELD=COLUMN, such as output=answer, and got "{pair}".')
        if field not in fields:
            near = get_close_matches(field, fields, 1)
            hint = f'Did you mean "{near[0]}"?' if near else f"The fields are: {', '.join(fields)}."
            raise PromptregError(f'--map {pair}: there is no field "{field}". {hint}')
        mapping.append((field, column))
    return mapping


def find_column(wanted: str, columns: Sequence[str]) -> str:
    """The column as the file spells it."""
    if wanted in columns:
        return wanted
    return next((column for column in columns if header_key(column) == header_key(wanted) != ""), wanted)


def lay_out(file: str, columns: Sequence[str], mapping: Mapping) -> list[Layout]:
    chosen: dict[str, list[str]] = defaultdict(list)
    for field, column in mapping:
        chosen[field] += [find_column(column, columns)] if column else []
    mapped = set(chosen)
    sided = _recognise(file, columns, chosen)
    own_checks = []
    if len(chosen.get("output") or chosen.get("messages") or ()) == 1:
        several = [field for field in ("result", "score") if field in mapped and len(chosen[field]) > 1]
        own_checks = [(field, column) for field in several for column in chosen.pop(field)]
    inputs = chosen.pop("input", [])
    if len(inputs) == 1:
        chosen["input"], inputs = inputs, []
    for field, given in chosen.items():
        if len(given) > 1 and field not in PER_RUN:
            raise FileError(file, f"{field} can come from one column only, not from {listed(given)}.")
    leading = next((chosen[field] for field in _EVIDENCE if len(chosen.get(field, ())) > 1), [None])
    runs: list[dict[str, str]] = [{} for _ in leading]
    for field, given in chosen.items():
        if len(given) not in (0, 1, len(runs)) or (len(given) == 1 < len(runs) and field in _EVIDENCE):
            cause = f"it has {len(runs)} runs, but {field} has {len(given)} of {len(runs)} columns ({listed(given)})."
            raise UnclearColumns(
                file, f"{cause} Map one for each run, in order, or none.", columns, [(field, "")]
            )
        for index, run in enumerate(runs if given else []):
            run[field] = given[index % len(given)]
    # A table of one side only, such as new_answer and new_score, is one run.
    one_side = len({side for _, side in sided}) == 1 and "output" not in runs[0]
    for (field, side), column in sided.items():
        if len(runs) == 2 or not runs[0].keys() & _EVIDENCE or one_side:
            runs[side if len(runs) == 2 else 0].setdefault(field, column)
    _require_essentials(file, columns, runs[0], bool(inputs))
    return [Layout(name, run, inputs, own_checks) for name, run in zip(leading, runs, strict=True)]


def _recognise(file: str, columns: Sequence[str], chosen: dict[str, list[str]]) -> dict[tuple[str, int], str]:
    """Adds to `chosen` the fields that the user left to their headers. Returns those that one side alone has."""
    taken = {column for given in chosen.values() for column in given}
    found: dict[tuple[str, int | None], list[str]] = defaultdict(list)
    for column in columns:
        if column not in taken and (means := meaning(column)) and means[0] not in chosen:
            found[means].append(column)
    if (
        (rivals := found.get(("output", None)))
        and "expected" not in chosen
        and ("expected", None) not in found
    ):
        found["output", None], reference = sort_out_outputs(rivals)
        if reference:
            found["expected", None] = [reference]
    single: dict[tuple[str, int | None], str] = {}
    for (field, side), rivals in found.items():
        exact = [
            column for column in rivals if header_key(sub(r" \(\d+\)$", "", column)) == header_key(field)
        ]
        if len(exact or rivals) > 1:
            suggestion = [(field, column) for column in (rivals if field == "input" else rivals[:1])]
            raise UnclearColumns(file, f"{listed(rivals)} could each be the {field}.", columns, suggestion)
        single[field, side] = (exact or rivals)[0]
    # Beside new_answer, a plain answer is the other side's, and so is a plain result beside new_result.
    for side, other in ((0, 1), (1, 0)):
        if {("output", side), ("output", None)} <= single.keys() and ("output", other) not in single:
            for field in [
                field for field, its_side in single if its_side == side and (field, None) in single
            ]:
                single.setdefault((field, other), single.pop((field, None)))
    for field in dict.fromkeys(field for field, _ in single):
        if (field, 0) in single and (field, 1) in single:
            chosen[field] = [single.pop((field, 0)), single.pop((field, 1))]
        elif (field, None) in single:
            chosen[field] = [single[field, None]]
    return {(field, side): column for (field, side), column in single.items() if side is not None}


def _require_essentials(file: str, columns: Sequence[str], run: dict[str, str], joins_inputs: bool) -> None:
    lacking = []
    if not joins_inputs and not run.keys() & {"case_id", "input", "messages"}:
        lacking.append(("input", "an input or an id"))
    if not run.keys() & _EVIDENCE:
        lacking.append(("output", "an output or a result"))
    if lacking:
        spare = [column for column in columns if column not in run.values()] or ["COLUMN"]
        guess = {"input": spare[0], "output": spare[-1]}
        cause = f"no column was recognised as {', or as '.join(words for _, words in lacking)}."
        raise UnclearColumns(file, cause, columns, [(field, guess[field]) for field, _ in lacking])
