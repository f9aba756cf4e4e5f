"""Rows with named columns, from any file that holds a table."""
