"""How large a file may be. Each limit is far above real use, and is tested before the memory is spent."""

from promptreg.errors import FileError

MOST_BYTES = 8 * 10**9
MOST_BYTES_READ_WHOLE = 2 * 10**9  # one JSON value, a workbook, or a member of a zip
MOST_YAML_BYTES = 20 * 10**6
MOST_LINE_CHARACTERS = 100 * 10**6
MOST_CELL_CHARACTERS = 50 * 10**6
MOST_SHEET_CELLS = 30 * 10**6
MOST_PARQUET_ROWS = 50 * 10**6
MOST_RUNS_IN_A_FILE = 500
MOST_PLANNED_TRIALS = 5 * 10**6
# Results pack to between a fifth and a hundredth of their size, and one byte repeated to a thousandth.
MOST_EXPANSION = 500
ALWAYS_UNPACKED_BYTES = 200 * 10**6


def require_size(file: str, size: int, limit: int, how: str) -> None:
    if size > limit:
        raise FileError(file, f"is over {limit / 10**6:,.0f} MB {how}, which is past the limit. Split it.")


def require_expansion(file: str, packed: int, unpacked: int, limit: int = MOST_BYTES) -> None:
    require_size(file, unpacked, limit, "unpacked")
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MOST_EXPANSION * packed):
        raise FileError(
            file,
            f"unpacks to over {MOST_EXPANSION} times its size, which is past the limit. If it is a real file of "
            "results, save it uncompressed, as JSON or CSV.",
        )
