import http.client
from urllib.parse import urlsplit

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

ALL_LOADED = "() => document.images.length && [...document.images].every(i => i.naturalWidth)"


def get(address, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()
