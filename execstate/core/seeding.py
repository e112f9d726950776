"""Randomness keyed on content, so that results depend on neither order nor machine."""

import hashlib
import random

import orjson


def digest(*parts: object) -> str:
    """Hash JSON-like values (dataclasses included) to 24 hex digits."""
    data = orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def chance(*key: object) -> float:
    """A uniform draw from [0, 1) that depends on the key alone."""
    return int(digest(*key)[:13], 16) / 16**13


def keyed_random(*key: object) -> random.Random:
    """A generator whose whole stream depends on the key alone."""
    return random.Random(int(digest(*key), 16))
