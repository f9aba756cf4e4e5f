"""Keeping the evidence whole: moving it between workspaces, and checking it."""
