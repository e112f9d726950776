import http.client
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from execstate import audit, replay
from execstate.core import store
from execstate.core.errors import UserError
from execstate.experiments import forks
from execstate.replay.source import Source
from execstate.replay.viewer import index, static
from tests.replay.editing import MARKUP, edited

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=20_000)

QUIET = ("gpu", "quic", "background-networking", "component-update", "sync")
ALL_LOADED = "() => document.images.length && [...document.images].every(i => i.naturalWidth)"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []


@contextmanager
def serving(run):
    command = [sys.executable, "-m", "execstate", "replay", run, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address(pixel_run):
    with serving(pixel_run) as address:
        yield address


def get(address, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", path, headers=headers)
    return connection.getresponse()


def test_an_entry_leads_to_the_offending_turn_and_keys_step(page, address):
    page.goto(address)
    page.locator("tr", has_text="B2 false done").locator("a").click()
    expect(page.locator(".row")).to_have_count(1)
    expect(page.locator(".decision.false_belief")).to_contain_text("Turn 1doneB2 false done")
    expect(page.locator(".shown ins").last).to_have_text(MARKUP)
    expect(page.locator(".command code")).to_contain_text("--arm mem --seed 0 --turn 1")
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".decision")).to_contain_text("B1 ghost pick")
    expect(page.locator(".hands.mistaken")).to_contain_text("Truly in hand nothing")
    page.reload()
    expect(page.locator(".chip.current")).to_have_text("0 B1place")
    page.get_by_label("Failure").select_option("B1")
    page.get_by_label("Arm").select_option("")
    expect(page.locator(".row")).to_have_count(2)


def test_markup_stays_text_and_the_request_is_exact(page, address, pixel_run):
    page.goto(f"{address}#cell=restore-000&arm=mem&turn=1")
    page.locator(".calls summary", has_text="policy").click()
    trace = store.read_trace(pixel_run / store.trace_name("restore-000", "mem", 0))
    request, reply = (trace.turns[1]["calls"][-1][part] for part in ("request", "reply"))
    text = "".join(part for part in request["parts"] if isinstance(part, str))
    assert page.locator("pre.request").text_content() == text
    assert page.locator("pre.system").text_content() == request["system"]
    assert page.locator("pre.reply").text_content() == reply["text"]
    assert page.locator("blockquote").text_content() == MARKUP
    assert page.locator("#page script, img[src=x]").count() == 0
    assert page.evaluate("window.injected") is None


def test_the_stored_picture_is_preferred(page, address, pixel_run):
    page.goto(f"{address}#cell=restore-000&arm=uniform&turn=0")
    page.wait_for_function(ALL_LOADED)
    expect(page.locator(".origin")).to_have_count(0)
    source = page.locator(".decision img").get_attribute("src")
    frame = source.removeprefix("frames/").partition(".")[0]
    assert get(address, f"/{source}").read() == store.read_frame(pixel_run, frame)


def test_the_server_renders_what_was_never_stored(page, plain_run, opengl):
    with serving(plain_run) as address:
        page.goto(f"{address}#list=1")
        page.wait_for_function(ALL_LOADED)
        expect(page.locator(".origin")).to_have_text(["re-rendered"] * 5)


def test_two_arms_stand_side_by_side_with_where_they_part(page, address):
    page.goto(f"{address}#cell=restore-000&arm=mem&turn=0")
    page.get_by_label("Compare with").select_option("uniform")
    page.get_by_text("They part at turn 1").click()
    expect(page.locator(".chip.parted.current")).to_have_text(["1 B2done", "1 B1place"])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".decision").first).to_contain_text("Ended after 2 turns: false done")


def test_the_server_gives_only_the_viewer_and_only_under_a_local_name(address):
    assert urlsplit(address).hostname == "127.0.0.1"
    assert get(address, "/data/index.js").headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert get(address, "/", Host="localhost:9000").status == 200
    assert get(address, "/", Host="localhost.example").status == 403
    for path in ("/run.json", "/../server.py", "/data/../../run.json", "/data/abc.js", "/frames/"):
        assert get(address, path).status == 404


def test_a_static_copy_works_from_a_file_with_rendered_frames(page, plain_run, tmp_path, opengl):
    chosen = replay.Selection(families=["resume"], arms=["mem"])
    start = replay.write_html(plain_run, tmp_path / "html", chosen)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(start.as_uri())
    expect(page.locator(".overview")).to_contain_text("holds 1 of the 4 episodes")
    shown = page.locator("tr", has_text="Insertions, strict").locator(".fraction")
    entries = [g.metrics["insertions_strict"] for g in audit.make_table(plain_run).groups]
    expect(shown).to_have_text([f"{entry.k}/{entry.n}" for entry in entries])
    page.get_by_role("link", name="Episodes").click()
    page.wait_for_function(ALL_LOADED)
    expect(page.locator(".origin")).to_have_text(["re-rendered"] * 5)
    expect(page.locator(".map .robot")).to_be_visible()
    assert all(url.startswith("file:") for url in asked)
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


def test_a_fork_folder_starts_on_its_report_and_shows_the_control(page, plain_run, tmp_path):
    out = tmp_path / "fork"
    where = {"cell": ["restore-000"], "arms": ["mem"], "turn": 2}
    forks.fork(plain_run, **where, truth=True, repeats=1, workers=1, out=out)
    assert replay.verify(out).differences == []
    page.goto(replay.write_html(out, tmp_path / "html", pixels=False).as_uri())
    expect(page.locator(".tab.current")).to_have_text("Fork report")
    page.get_by_role("link", name="Episodes").click()
    page.get_by_label("Arm").select_option("mem, truth")
    expect(page.locator(".decision .arm")).to_have_text(["MEM, truth", "MEM, control"])
    expect(page.locator(".chip.parted.current b")).to_have_text(["2", "2"])


def test_a_copy_replaces_a_copy_and_nothing_else(pixel_run, tmp_path):
    html = tmp_path / "html"
    replay.write_html(pixel_run, html, pixels=False)
    replay.write_html(pixel_run, html, replay.Selection(arms=["mem"]), failures=True, pixels=False)
    assert len(list((html / "data").iterdir())) == 2
    with pytest.raises(UserError, match="holds other files"):
        replay.write_html(pixel_run, tmp_path)


def test_the_index_is_reused_but_never_when_stale(run_copy, monkeypatch):
    index.audit_and_index(run_copy)
    with monkeypatch.context() as patch:
        patch.setattr(index, "make_table", None)
        before = index.read_index(Source(run_copy))
    path = run_copy / store.trace_name("restore-000", "mem", 0)
    times = path.stat()
    with edited(run_copy) as trace:
        trace.record["end"] = "error"
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    after = index.read_index(Source(run_copy))
    assert [sum(e["ending"] == "error" for e in i["episodes"]) for i in (before, after)] == [0, 1]
    path.unlink()
    assert len(index.read_index(Source(run_copy))["episodes"]) == 3


def test_a_folder_that_cannot_keep_the_index_still_opens(run_copy):
    (run_copy / index.CACHE).unlink(missing_ok=True)
    (run_copy / index.CACHE).mkdir()
    assert len(index.read_index(Source(run_copy))["episodes"]) == 4
