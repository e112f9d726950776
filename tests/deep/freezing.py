"""Works out the benchmark's digests. `python -m tests.deep.freezing N` stores them as version N."""

import io
import json
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
from PIL import Image

import execstate.core
from execstate.agent.loop import Rollout
from execstate.agent.policy import Decision
from execstate.core.benchmark import Benchmark, cell_digest
from execstate.core.conditions import Conditions
from execstate.core.messages import Reply
from execstate.core.seeding import digest
from execstate.envs import stage_for
from execstate.envs.simulation import Simulation
from execstate.envs.world.open_steps import open_steps
from execstate.memory.arms import DEFAULT_ARMS, parse_arm
from execstate.models import request_as_sent
from execstate.oracle_plan import build_suite

SHEET = Path(__file__).with_name("frozen-frames.jpg")
TILE, ACROSS = (160, 120), 8
# One reply that fits every standard arm's schema and the policy's.
REPLY = {
    **{"summary": "A summary.", "keyframes": [4], "text": "A record.", "room": "kitchen"},
    **{"fixture_id": "cabinet_1", "object_ids": [], "skill": "wait", "reasoning": "None."},
    **{"task_type": "done", "object_id": None, "surface_id": None, "holding": None},
}


def short_cells(suite):
    """One of each family, with its house."""
    return [(suite.houses[c.house], c) for c in suite.cells if c.id.endswith("-005")]


def requests_digest(suite):
    """All that is sent up to a cell's first open step. A picture counts by the poses in it."""
    sent = []

    def ask(request):
        parts = [part if isinstance(part, str) else part.id for part in request.parts]
        form = request_as_sent({"system": request.system, "schema": request.schema})
        sent.append(digest(form, parts))
        return Reply(json.dumps(REPLY), "stub")

    runs = [*((arm, "pixels") for arm in (*DEFAULT_ARMS, "full")), ("full", "captions")]
    for house, cell in short_cells(suite):
        for arm, observe in runs:
            setup = {"seed": 0, "model": "stub", "conditions": Conditions(observe=observe)}
            rollout = Rollout(house, cell, parse_arm(arm), ask=ask, **setup)
            turns = open_steps(rollout.world)[0].turn
            rollout.play(lambda world=rollout.world: Decision(world.oracle_action), turns=turns)
            rollout.ask_policy()
    return digest(sent)


def pictures_digest(suite):
    """The shapes and materials of a house's bodies, and the stored sheet of frames."""

    def rounded(value):
        if isinstance(value, np.ndarray):  # Machines differ in the last bits.
            return value.shape, np.abs(value).sum(dtype=float).round(1).item()
        if hasattr(value, "__dataclass_fields__"):
            return [rounded(getattr(value, field.name)) for field in fields(value)]
        return [*map(rounded, value)] if isinstance(value, tuple | list) else value

    bodies = [stage_for(house).scene.bodies for house, _ in short_cells(suite)]
    return digest(rounded(bodies), SHEET.read_bytes().hex())


def draw_sheet(suite):
    """Frames from all through an episode of each family, as one JPEG."""
    tiles = []
    for house, cell in short_cells(suite):
        walk = Simulation(house, cell, 0, Conditions())
        views = []
        while len(views) < 3 * 2 * ACROSS:
            views.append(walk.step(walk.world.oracle_action).shots[len(views) % 4].view)
        tiles += [stage_for(house).render(view, TILE) for view in views[::3]]
    rows = [np.hstack(tiles[start : start + ACROSS]) for start in range(0, len(tiles), ACROSS)]
    Image.fromarray(np.vstack(rows)).save(sheet := io.BytesIO(), "JPEG", quality=85)
    return sheet.getvalue()


def cell_digests(suite):
    return {cell.id: cell_digest(suite.houses[cell.house], cell) for cell in suite.cells}


if __name__ == "__main__":
    deep = build_suite(suite="deep")
    SHEET.write_bytes(draw_sheet(deep))
    frozen = Benchmark(
        version=int(sys.argv[1]),
        cells=cell_digests(deep),
        requests=requests_digest(deep),
        pictures=pictures_digest(deep),
    )
    file = Path(execstate.core.__file__).with_name("benchmark.json")
    file.write_text(frozen.model_dump_json(indent=1) + "\n")
    print(frozen.name)
