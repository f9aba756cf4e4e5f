"""Readers that turn files into trials, and the import that stores them."""
