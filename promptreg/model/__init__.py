"""The records that every other package shares. No input or output happens here."""
