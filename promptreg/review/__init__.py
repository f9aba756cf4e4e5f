"""Blind review: which items, who sees what, and what the labels add up to."""
