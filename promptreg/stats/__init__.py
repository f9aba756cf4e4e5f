"""Intervals, tests and agreement, as pure functions. An undefined figure is None."""
