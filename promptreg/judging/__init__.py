"""Asks a judge model the questions that people answer in a review, and reads its reply."""
