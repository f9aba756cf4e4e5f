"""Runs a suite: reading it, scheduling its trials, the tool loop, and confirmation."""
