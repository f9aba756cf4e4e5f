"""Digests that identify texts and records. Changing one changes the stored format."""

import json
from hashlib import sha256
from typing import Any


def digest_text(text: str) -> str:
    """The first 128 bits of the text's SHA-256."""
    return sha256(text.encode()).hexdigest()[:32]


def canonical_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True, separators=(",", ":"))


def digest(value: Any) -> str:
    """A digest of JSON data that ignores key order."""
    return digest_text(canonical_json(value))


def short(revision: str) -> str:
    return revision[:8]
