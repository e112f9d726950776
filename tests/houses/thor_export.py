"""Generated houses written in ProcTHOR's format, so that a fresh clone has furnished ones."""

import json
import math

from execstate.envs.houses import generate_house
from execstate.envs.houses.thor import assets, kind_of
from tests.houses.thor_house import thing, thor_house, xyz


def thor_fields(house, old_schema=False):
    """Each thing becomes the asset of its kind that is nearest in size. Rugs and such have none."""
    rooms = [
        {
            "id": f"room|{room.id}",
            "roomType": room.kind.title().replace(" ", ""),
            "floorPolygon": [xyz(x, 0, z) for x, z in room.outline],
            "floorMaterial": room.floor if old_schema else {"name": room.floor},
        }
        for room in house.rooms
    ]
    fields = {"rooms": rooms, "walls": [], "doors": [], "windows": [], "objects": []}
    holes = set()
    for number, wall in enumerate(house.walls):
        corners = [xyz(x, y, z) for y in (0, 3) for x, z in (wall.start, wall.end)]
        name = f"wall|{number}"
        fields["walls"].append({"id": name, "roomId": f"room|{wall.room}", "polygon": corners})
        for gap in wall.openings:
            share = (gap.start + gap.end) / 2 / math.dist(wall.start, wall.end)
            middle = tuple(
                round(a + (b - a) * share, 1) for a, b in zip(wall.start, wall.end, strict=True)
            )
            if middle not in holes:  # A doorway is in two of our walls.
                holes.add(middle)
                low, high = xyz(gap.start, gap.bottom, 0), xyz(gap.end, gap.top, 0)
                box, polygon = (
                    {"boundingBox": {"min": low, "max": high}},
                    {"holePolygon": [low, high]},
                )
                hole = {"id": f"hole|{len(holes)}", "wall0": name} | (
                    box if old_schema else polygon
                )
                fields["windows" if gap.kind == "window" else "doors"].append(hole)
    for fixture in house.fixtures:
        children = [_thing(item) for item in house.objects if item.home == fixture.id]
        if fixture.kind == "sink":
            children.append(
                _thing(fixture.model_copy(update={"id": f"{fixture.id}/tap", "kind": "faucet"}))
            )
        if placed := _thing(fixture, filter(None, children)):
            fields["objects"].append(placed)
    return fields


def _thing(one, children=()):
    fitting = {
        name: math.dist(asset.size, one.size)
        for name, asset in assets().items()
        if kind_of(asset.category) == one.kind
        and not name.startswith(("Countertop_L", "Countertop_C"))
    }
    if not fitting:
        return None
    asset = min(fitting, key=fitting.get)
    x, y, z = one.position
    centre = x, z + assets()[asset].size[2] / 2, y
    return thing(one.id, asset, centre, 90 - math.degrees(one.yaw), children)


def write_thor_houses(folder):
    """Two houses, the first in both schemas, and one with nothing in it."""
    first, second = generate_house(3, 1), generate_house(3, 9)
    files = {
        "first_schema001": thor_fields(first, old_schema=True),
        "first_schema100": thor_fields(first),
        "second": thor_fields(second),
        "no_objects": thor_house() | {"objects": []},
    }
    for name, fields in files.items():
        (folder / f"{name}.json").write_text(json.dumps(fields))
    return folder
