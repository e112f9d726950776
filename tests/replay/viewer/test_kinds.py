"""What only some episodes have: an arm's own pictures, a text world's text, a world that acts."""

import json

from execstate import experiments, replay
from tests.replay.editing import MARKUP
from tests.replay.viewer.browsing import ALL_LOADED, expect

PAINTER = """
import numpy as np
from execstate.memory import Memory, Picture

class Painter(Memory):
    canvas: np.ndarray = np.full((6, 8, 3), 200, np.uint8)

    def write(self, chunk, client):
        pass

    def read(self, query, client):
        return [Picture(self.canvas, caption="a grey map")]
"""


def test_an_arms_own_picture_shows_with_its_caption(page, served, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "painter.py").write_text(PAINTER)
    run = tmp_path / "run"
    experiments.run(families=["find"], cells=1, arms=["painter:Painter"], workers=1, out=run)
    for start in (served(run), replay.write_html(run, tmp_path / "html").as_uri()):
        page.goto(f"{start}#list=1")
        expect(page.locator(".unsent figure")).to_have_text("a grey map")
        page.wait_for_function(ALL_LOADED)
        assert page.locator(".unsent img").evaluate("image => image.naturalWidth") == 8
    page.get_by_text("Stored state").click()
    expect(page.locator(".memory pre")).to_contain_text('"canvas": "uint8[6, 8, 3]"')


def test_a_text_episode_shows_its_text(page, served, tmp_path, capsys):
    start = {"at": None, "held": None, "on": {"cup 1": "desk 1"}, "open": [], "presses": {}}
    put = {"task_type": "pick_and_place", "object_id": "cup 1", "surface_id": "shelf 1"}
    look = {"task_type": "other", "name": "look"}
    record = {
        **{"format": "execstate.episode/2", "cell": "c", "family": "f", "arm": "a", "model": "m"},
        **{"seed": 0, "start": start, "end": "budget", "observation": "You are in a room."},
        "units": [{"kind": "place", "objects": ["cup 1", "cup 2"], "fixture": "shelf 1"}],
        "turns": [
            {"action": look, "ok": True, "state": start, "command": "look", "observation": MARKUP},
            {"action": put, "ok": False, "state": start, "command": "put cup 1 in/on shelf 1"},
        ],
    }
    path = tmp_path / "text.jsonl"
    path.write_text(json.dumps(record))
    page.goto(f"{served(path)}#list=1")
    expect(page.locator(".exchange")).to_contain_text(["You are in a room.", "0 look"])
    assert page.locator(".exchange.now p").last.text_content() == MARKUP
    expect(page.locator(".goal")).to_have_text("place cup 1 or cup 2 on shelf 1")
    page.keyboard.press("End")
    expect(page.locator(".exchange.now")).to_contain_text("put cup 1 in/on shelf 1")
    expect(page.locator(".cause")).to_have_text("It failed: the hand held nothing, not cup 1.")
    replay.step_through(path, replay.Selection())
    assert "wrote put cup 1 in/on shelf 1" in capsys.readouterr().out
