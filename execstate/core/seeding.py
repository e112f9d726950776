"""Randomness keyed on content, so that results depend on neither order nor machine."""

import hashlib
import random
from collections.abc import Mapping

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


def changed_files(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The files whose digests differ between two fingerprints.

    A file in one of them alone is no change: using it took a change in another, or else the
    earlier release did not record it.
    """
    return [file for file in then if then[file] != now.get(file, then[file])]


def short_fingerprint(fingerprint: Mapping[str, str]) -> dict[str, str]:
    """As each record carries it."""
    return {file: value[:8] for file, value in fingerprint.items()}
