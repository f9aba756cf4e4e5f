"""Decides what a trial did right or wrong. One file a family."""
