"""A copy that opens from a file."""

import pytest

from execstate import audit, replay
from execstate.core import store
from execstate.core.errors import UserError
from execstate.replay.viewer import static
from tests.replay.viewer.browsing import ALL_LOADED, expect


def test_a_static_copy_works_from_a_file_with_rendered_frames(page, plain_run, tmp_path, opengl):
    chosen = replay.Selection(families=["resume"], arms=["mem"])
    start = replay.write_html(plain_run, tmp_path / "html", chosen)
    page.goto(start.as_uri())
    expect(page.locator(".notice")).to_contain_text("holds 1 of the 4 episodes")
    shown = page.locator("tr", has_text="Insertions, strict").locator("small")
    entries = [g.metrics["insertions_strict"] for g in audit.make_table(plain_run).groups]
    expect(shown).to_have_text([f"{entry.k}/{entry.n}" for entry in entries])
    page.get_by_role("link", name="Episodes").click()
    page.wait_for_function(ALL_LOADED)
    expect(page.locator(".origin")).to_have_text(["re-rendered"] * 5)
    expect(page.locator(".map .robot")).to_be_visible()
    assert page.evaluate("[...document.querySelectorAll('[src]')].every(e => /^file:/.test(e.src))")
    trace = store.read_trace(plain_run / store.trace_name("resume-000", "mem", 0))
    frames = [trace.summary["start"], *(f for turn in trace.turns for f in turn["frames"])]
    assert {p.stem for p in (start.parent / "frames").iterdir()} == {f["id"] for f in frames}


def test_without_opengl_everything_else_shows(page, plain_run, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(static, "rendering_fault", lambda conditions: "Pixels need OpenGL.")
    page.goto(replay.write_html(plain_run, tmp_path / "html").as_uri() + "#list=1")
    expect(page.locator(".picture.missing")).to_have_count(5)
    expect(page.locator(".caption")).to_contain_text("Room: ")
    assert "Pixels need OpenGL" in capsys.readouterr().err


def test_outside_records_show_all_that_they_hold(page, pixel_run, tmp_path):
    with (tmp_path / "records.jsonl").open("wb") as records:
        audit.export_records(pixel_run, records)
    start = replay.write_html(tmp_path / "records.jsonl", tmp_path / "html")
    page.goto(f"{start.as_uri()}#list=1&metric=B1")
    expect(page.locator(".decision")).to_contain_text("B1 ghost pick")
    expect(page.locator(".frames")).to_have_text("The record holds no frames.")
    expect(page.locator(".map .robot")).to_be_visible()
    with pytest.raises(UserError, match="needs a run folder"):
        replay.verify(tmp_path / "records.jsonl")


def test_a_copy_replaces_a_copy_and_nothing_else(pixel_run, tmp_path):
    html = tmp_path / "html"
    replay.write_html(pixel_run, html, pixels=False)
    replay.write_html(pixel_run, html, replay.Selection(arms=["mem"]), failures=True, pixels=False)
    assert len(list((html / "data").iterdir())) == 2
    with pytest.raises(UserError, match="holds other files"):
        replay.write_html(pixel_run, tmp_path)


def test_a_copy_says_what_it_left_out(page, pixel_run, tmp_path):
    chosen = replay.Selection(arms=["uniform"])
    start = replay.write_html(pixel_run, tmp_path / "html", chosen, pixels=False).as_uri()
    page.goto(start)
    page.locator("tr", has_text="B2 false done").locator("a").click()
    expect(page.locator(".fault")).to_have_text(
        "1 episode. This copy leaves out all of them: it was made with --arm uniform."
    )
    page.goto(f"{start}#cell=restore-000&arm=mem")
    expect(page.locator(".fault")).to_contain_text("leaves that episode out")
