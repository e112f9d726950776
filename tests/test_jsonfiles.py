import gzip
import json

import pytest
from hypothesis import given, strategies as st

from execstate.core import jsonfiles
from execstate.core.errors import UserError
from execstate.core.jsonfiles import read_objects

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=5,
)


@given(
    st.lists(st.dictionaries(st.text(), VALUES, max_size=4), max_size=4),
    st.sampled_from(["lines", "array", "indented"]),
    st.integers(1, 40),
)
def test_layout_and_read_size_never_change_the_objects(tmp_path_factory, objects, layout, size):
    text = {
        "lines": "\n\n".join(json.dumps(item) for item in objects),
        "array": json.dumps(objects),
        "indented": json.dumps(objects, indent=2),
    }[layout]
    path = tmp_path_factory.mktemp("json") / "saved.JSON.GZ"
    path.write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jsonfiles, "_READ_CHARACTERS", size)
        assert [item for _, item in read_objects(path)] == objects


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"a": 1}\n\n{"a": }\n', "line 3: not valid JSON"),
        (b'{"a": 1\n{"a": 2}\n', "line 1: not valid JSON"),
        (b'{"a": 1}\n7\n', "line 2: expected a JSON object"),
        (b'[{"a": 1},\n', "line 2: expected a JSON object, found the end"),
        (b'{"a": 1, "a": 2}', "line 1: the key 'a' appears twice"),
        ('{"a": 1}'.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, content, message):
    path = tmp_path / "bad.jsonl"
    path.write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(read_objects(path))
