"""A YAML list of rows, or a mapping that wraps one. A row's number is its line."""

from promptreg.importers.source import Source
from promptreg.importers.tables.json_rows import from_value
from promptreg.importers.tables.table import IsHeader, Table


def read(source: Source, is_header: IsHeader) -> Table:
    from promptreg.importers.documents import Document

    document = source.parsed("yaml table", lambda: Document(source, as_table=True))
    return from_value(source, document.data, is_header, document.line_of)
