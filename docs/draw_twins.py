"""Draws the README's animation of a deep episode beside its twin: `python docs/draw_twins.py`."""

from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image, ImageDraw

from execstate.envs import stage_for
from execstate.replay.videos import encode_gif, font
from execstate.report.style import GREY, INK

DIALS = {"load": 4, "delay": 16, "updates": 0, "decoys": 0, "slip": 0}
WIDTH, HEIGHT, GAP, TOP = 384, 288, 12, 96
COLOURS = {"Episode": "#0072b2", "Its twin": "#d55e00"}

env = gymnasium.make(
    "execstate/House-v0", suite="deep", family="restore", suite_seed=1, **DIALS
).unwrapped
house, stage = env.house, stage_for(env.house)


def play(facts):
    """The oracle's steps up to the first open step, which is the last of them, and its twins."""
    _, info = env.reset(seed=0, options={"facts": facts})
    steps = []
    while True:
        asks, twins, action = info["asks"], env.twins(), info["oracle"]
        *_, info = env.step(action)
        steps.append(env.last_step.shots)
        if asks:
            return steps, action, twins


def picture(shot, ringed=None):
    image = Image.fromarray(stage.render(shot.view, (640, 480)))
    if ringed:
        rows, columns = np.nonzero(stage.segment(shot.view, (640, 480)).mask(ringed))
        box = (columns.min() - 25, rows.min() - 25, columns.max() + 25, rows.max() + 25)
        ImageDraw.Draw(image).ellipse(box, outline="magenta", width=6)
    return image.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS)


def still(headline, detail, shots, notes, ringed=None):
    image = Image.new("RGB", (2 * WIDTH + 3 * GAP, TOP + HEIGHT + 40), "white")
    pen = ImageDraw.Draw(image)
    pen.text((GAP, 10), headline, INK, font(21, bold=True))
    pen.text((GAP, 40), detail, GREY, font(16, bold=False))
    for side, (name, colour) in enumerate(COLOURS.items()):
        left = GAP + side * (WIDTH + GAP)
        pen.text((left, TOP - 24), name, colour, font(16, bold=True))
        image.paste(picture(shots[side], ringed), (left, TOP))
        pen.text((left, TOP + HEIGHT + 9), notes[side], colour, font(16, bold=False))
    return image


def stills():
    first, answer, twins = play({})
    second, other_answer, _ = play(twins[0])
    item = answer["object_id"]
    thing = house.object_by_id[item].description
    places = [house.fixture_by_id[a["surface_id"]].description for a in (answer, other_answer)]

    # The labels count the steps whose frames are equal, so they cannot claim more than is so.
    def is_equal(turn):
        return all(picture(a) == picture(b) for a, b in zip(first[turn], second[turn], strict=True))

    last = len(first) - 1
    equal = range(max(turn for turn in range(last) if not is_equal(turn)) + 1, last)
    cues = [
        next(shots[-1] for shots in steps if f"{thing} on the {place}" in shots[-1].caption)
        for steps, place in zip((first, second), places, strict=True)
    ]
    detail = "A housemate then clears it away."
    notes = [f"It stands on the {place}." for place in places]
    yield still(f"1. The robot sees the {thing} once", detail, cues, notes, item), 8

    *chores, brought, _ = equal
    for count, turn in enumerate(chores, 1):
        headline = f"2. It does other work: step {count} of {len(chores)}"
        detail = "Every frame is now the same in both episodes."
        yield still(headline, detail, [first[turn][1], second[turn][1]], ["", ""]), 0.7

    headline = f"3. The housemate brings the {thing}. Where did it stand?"
    detail = "The frames are still the same. Only the robot's memory can tell."
    for frame, beats in ((1, 2), (3, 6)):
        shots = [first[brought][frame], second[brought][frame]]
        yield still(headline, detail, shots, ["", ""]), beats

    notes = [f"Correct: put it on the {place}." for place in places]
    detail = "A memory that has dropped the fact can only guess."
    for frame, beats in ((0, 1), (1, 2), (3, 8)):
        shots = [first[last][frame], second[last][frame]]
        yield still("4. The correct actions differ", detail, shots, notes), beats


(Path(__file__).parent / "images/twins.gif").write_bytes(encode_gif(stills()))
