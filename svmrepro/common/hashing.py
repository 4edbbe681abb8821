"""Hashes of plain data."""

import hashlib
import json


def digest(plain_data: object) -> str:
    """Hash nested lists, mappings, text and numbers. The order of keys plays no part."""
    # The round trip turns every key into text, since mixed keys cannot be sorted.
    text = json.dumps(json.loads(json.dumps(plain_data)), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def checksum(content: bytes) -> str:
    """A short hash of a file. Line endings play no part, since Git and editors change them."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
