import io
import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from rich.cells import cell_len
from rich.console import Console

from execstate.audit import make_table
from execstate.core.errors import UserError
from execstate.report import print_table, write_outputs
from execstate.report.latex import latex_text
from tests.audit.synthetic import HABITS, errand, experiment

RELEASED_FILES = {
    *(f"table3.{end}" for end in ("tex", "md", "csv", "json", "pdf", "png")),
    *("table3-standalone.tex", "episodes.csv", "tradeoff.pdf", "tradeoff.png"),
}
ODD = ["=1+1", "my_arm", "$x^2$ |[b]<i>", "a\\b{%#~\n\x1b[2J", "é λ 记忆"]


@pytest.fixture(scope="module")
def table():
    records = [r | {"model": "builtin"} for r in experiment(6, arms=["nomem", "rr", *ODD])]
    records[1]["end"] = "error"
    return make_table([r | {"privileged": r["arm"] == "my_arm"} for r in records])


@pytest.fixture(scope="module")
def out(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    assert sorted(write_outputs(table, folder, layout="redo")) == sorted(folder.glob("[!.]*"))
    return folder


def printed(table, width=100, **options):
    console = Console(file=io.StringIO(), width=width)
    print_table(table, console=console, **options)
    return console.file.getvalue()


def pdf_text(path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    return " ".join(subprocess.check_output(["pdftotext", path, "-"], text=True).split())


@pytest.mark.parametrize("width", [80, 100, 200])
def test_the_terminal_table_fits_with_ten_arms_and_loses_no_figure(width):
    arms = [*HABITS, "memer:cap=16,force=true,evict=spread", "my_module:MyMemory", "a", "b", "记忆"]
    table = make_table(experiment(12, arms=arms))
    text = printed(table, width, full=True)
    assert max(map(cell_len, text.splitlines())) <= min(width, 100)
    repeats = " ".join(re.findall(r"^Repeat.*\n.*", text, re.MULTILINE))
    assert all(f"{g.metrics['repeat'].k}/{g.metrics['repeat'].n}" in repeats for g in table.groups)


def test_five_arms_stand_side_by_side_and_each_p_beside_what_it_tests():
    table = make_table(experiment(148))
    lines = printed(table, full=False).splitlines()
    assert lines[1].split() == [
        "Family",
        "(cells)",
        "Metric",
        "NoMem",
        "Unif",
        "MEM",
        "MemER",
        "R&R",
    ]
    compared = table.groups[1].metrics["insertions"].comparison
    lines = printed(table, full=True).splitlines()
    at = next(i for i, line in enumerate(lines) if line.startswith("Insertion episodes"))
    assert lines[at + 1].split()[:2] == ["b:c", f"{compared.b}:{compared.c}"]
    assert not any("b:c" in line for line in lines[at - 3 : at])


def test_names_stay_text_in_the_terminal(table):
    text = printed(table)
    assert "\x1b" not in text
    assert all(name in text for name in ("=1+1", "R&R", "my_arm‡", "|[b]<i>"))


def test_latex_compiles_and_keeps_names(out):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "table3-standalone.tex"]
    subprocess.run(command, cwd=out, check=True, capture_output=True)
    log = (out / "table3-standalone.log").read_text(errors="replace")
    assert "Overfull" not in log and "too large" not in log
    text = pdf_text(out / "table3-standalone.pdf")
    assert all(part in text for part in ("R&R", "=1+1", "|[b]<i>", "U+8BB0", "1 episode ended in"))
    assert latex_text("my_arm --multi") == r"my\_arm -{}-multi"


@pytest.mark.parametrize("name", ["table3", "tradeoff"])
def test_pictures_carry_names_and_warnings_and_a_figure_no_caption(out, name):
    text = pdf_text(out / f"{name}.pdf")
    for part in ("R&R", "=1+1", "my_arm‡", "$x^2$", "1 episode ended in"):
        assert part in text
    notice = "no evidence about VLMs" if name == "table3" else "builtin (rule-based, no VLM)"
    assert notice in text and notice in (out / f"{name}.tex").read_text()
    assert ("6 cells" in text) == (name == "table3")
    with Image.open(out / f"{name}.png") as image:
        assert image.width > 900 and image.convert("L").getextrema()[0] < 60


def test_markdown_renders_names_as_text(out):
    html = MarkdownIt().enable("table").render((out / "table3.md").read_text(encoding="utf-8"))
    for cell in ("R&amp;R", "=1+1", "my_arm‡", "$x^2$ |[b]&lt;i&gt;"):
        assert f">{cell}</th>" in html
    assert "<em>" not in html and "<strong>" not in html


def test_csv_and_json_agree_in_pandas(out):
    whole, episodes = pd.read_csv(out / "table3.csv"), pd.read_csv(out / "episodes.csv")
    assert set(episodes.arm) == {"nomem", "rr", "'=1+1", *ODD[1:]}
    assert len(episodes) == 42 and episodes.B2_n.isna().sum() == 1
    assert episodes.multi.dtype == bool
    sums = episodes.groupby("arm").sum(numeric_only=True)
    for row in whole.itertuples():
        assert sums.loc[row.arm, f"{row.metric}_k"] == pytest.approx(row.k)
    groups = json.loads((out / "table3.json").read_bytes())["groups"]
    assert [m["n"] for group in groups for m in group["metrics"].values()] == list(whole.n)
    assert all(sum(g["endings"].values()) == g["episodes"] + g["errors"] for g in groups)


def test_outputs_when_every_episode_failed(tmp_path):
    table = make_table([errand(end="error"), errand(arm="mem", end="error")])
    assert "–" in printed(table, full=True)
    for layout in ("summary", "redo", "edit-distance", "failure-types"):
        assert "2 episodes ended in" in printed(table, layout=layout)
    assert {path.name for path in write_outputs(table, tmp_path, layout="redo")} >= RELEASED_FILES
    with pytest.raises(UserError, match="cannot write to the folder"):
        write_outputs(table, tmp_path / "table3.md")


def test_a_report_on_other_figures_leaves_no_file_of_the_last_and_all_of_the_users(tmp_path):
    def write(table, **choices):
        return {path.name for path in write_outputs(table, tmp_path, **choices)}

    def held():
        return {path.name for path in tmp_path.glob("[!.]*")}

    first, second = (make_table(experiment(cells, arms=["nomem"])) for cells in (1, 2))
    mine = {"table3-redo-old.tex", "main.tex"}
    for name in (*mine, "table3-failure-types.tex"):  # The last is as a release left it.
        (tmp_path / name).touch()
    same_figures = write(first, layout="redo") | write(first, layout="edit-distance")
    assert held() == mine | same_figures
    assert mine | write(second, title="Final") == held()
