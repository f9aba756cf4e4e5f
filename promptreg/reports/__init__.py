"""Comparisons and decisions as HTML, Markdown, JUnit and tables."""
