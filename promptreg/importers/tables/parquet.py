from collections.abc import Iterator

from promptreg.errors import FileError
from promptreg.importers import limits
from promptreg.importers.source import Source
from promptreg.importers.tables.table import Row, Table


def read(source: Source) -> Table:
    return Table(lambda: _rows(source))


def _rows(source: Source) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with source.binary() as file:
            table = pq.ParquetFile(file)
            groups = (table.metadata.row_group(index) for index in range(table.num_row_groups))
            limits.require_expansion(source.name, source.size, sum(group.total_byte_size for group in groups))
            if table.metadata.num_rows > limits.MOST_PARQUET_ROWS:
                raise FileError(
                    source.name,
                    f"has over {limits.MOST_PARQUET_ROWS:,} rows, which is past the limit. Split it.",
                )
            batches = table.iter_batches(batch_size=1024)
            rows = (row for batch in batches for row in batch.to_pylist(maps_as_pydicts="lossy"))
            yield from (
                (number, row)
                for number, row in enumerate(rows, 1)
                if any(v is not None for v in row.values())
            )
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise FileError(
            source.name, f"is not a Parquet file that can be read. It may be cut off. ({error})"
        ) from None
