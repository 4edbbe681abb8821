"""Hashes of plain data."""

import hashlib
import json


def digest(plain_data: object) -> str:
    """A hash of lists, mappings, text and numbers, in which the order of keys plays no part."""
    # The round trip turns every key into text, since mixed keys cannot be sorted.
    text = json.dumps(json.loads(json.dumps(plain_data)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
