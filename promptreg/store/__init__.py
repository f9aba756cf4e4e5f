"""The workspace: runs as Parquet, queried through DuckDB, and a SQLite ledger of what people do."""
