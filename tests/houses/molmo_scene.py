"""Writes a small two-room scene in MolmoSpaces' format.

    from tests.houses.molmo_scene import write_scene

As in the real ones, assets are modelled with y up and z to the front, every object is a top-level
body, floors and walls are meshes in world coordinates, and colliders sit beside the visual meshes.
"""

import hashlib
import json
import math
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = {
    "red": "0.8 0.1 0.1",
    "green": "0.15 0.6 0.2",
    "blue": "0.15 0.3 0.8",
    "yellow": "0.95 0.85 0.1",
    "white": "0.95 0.95 0.95",
    "black": "0.1 0.1 0.1",
    "grey": "0.55 0.55 0.55",
    "beige": "0.93 0.83 0.68",
}
WOOD = (150, 95, 50)
WOOD_CORNER = (255, 255, 255)
"""The top left pixel of the wood texture."""
KITCHEN, BEDROOM = 2, 3
EAST, NORTH, WEST, SOUTH = 0, 90, 180, 270


def write_scene(folder: Path, name: str = "val_7", inner_door_shut: bool = False) -> Path:
    """The kitchen spans x 0 to 5 and the bedroom x 5 to 9, both y 0 to 5."""
    scene = _Scene(Path(folder), name)
    _building(scene, inner_door_shut)
    _kitchen(scene)
    _bedroom(scene)
    scene.metadata["plate_0123456789abcdef0123456789abcdef_1_0_2"] = {
        "asset_id": "Plate_1",
        "category": "Plate",
        "is_static": False,
        "parent": "",
        "children": [],
        "room_id": KITCHEN,
    }
    return scene.write()


def _building(scene, inner_door_shut):
    for room, (west, east) in {KITCHEN: (0, 5), BEDROOM: (5, 9)}.items():
        paint = "beige" if room == KITCHEN else "blue"
        scene.structure(f"room_{room}", "wood", (west, east, 0, 5, -0.025, 0))
        scene.wall(room, paint, "x", 0, west, east, (1.0, 2.0, 0, 2.1) if room == KITCHEN else None)
        scene.wall(room, paint, "x", 4.975, west, east, (west + 2.4, west + 3.6, 1.0, 2.0))
        for x in (west, east - 0.025):
            scene.wall(room, paint, "y", x, 0, 5, (2.0, 3.0, 0, 2.1) if 4 < x < 6 else None)
    frame = scene.boxes(
        "white", (-0.54, -0.48, 0, 2.1, -0.06, 0.06), (0.48, 0.54, 0, 2.1, -0.06, 0.06)
    )
    for place, heading, ref in (
        ((1.5, 0), NORTH, 0),
        ((5, 2.5), WEST, 0 if inner_door_shut else 1.5708),
    ):
        leaf = (
            f'<body pos="0.48 0 0" euler="0 {-ref} 0">'
            f'<joint axis="0 -1 0" range="0 1.5708" ref="{ref}"/>'
            f"{scene.boxes('white', (-0.96, 0, 0, 2.08, -0.02, 0.02))}</body>"
        )
        scene.add("doorway", "Doorway", "Doorway_4", (*place, 0), heading, frame + leaf)
    pane = scene.boxes("glass", (-0.6, 0.6, 0, 1, -0.005, 0.005))
    for x in (3.0, 8.0):
        bar = scene.boxes("white", (-0.02, 0.02, 0, 1, -0.02, 0.02))
        scene.add("window", "Window", "Window_Slider_48x36", (x, 5, 1), SOUTH, pane + bar)


def _kitchen(scene):
    # Facing south, the L's back run is on the north wall and its arm on the west wall.
    runs = (-1.22, 1.22, 0, 0.94, -0.915, -0.305), (-1.22, -0.61, 0, 0.94, -0.305, 0.915)
    tops = _site(-1.2, 1.2, 0.94, 1.2, -0.9, -0.32) + _site(-1.2, -0.63, 0.94, 1.2, -0.3, 0.9)
    shape = scene.boxes("grey", *runs) + tops
    counter = scene.add(
        "countertop", "CounterTop", "Countertop_L_8x6", (1.25, 4.055, 0), SOUTH, shape
    )
    shape = scene.boxes("red", (-0.15, 0.15, 0, 0.2, -0.1, 0.1))
    scene.add("toaster", "Toaster", "Toaster_1", (2.2, 4.6, 0.94), SOUTH, shape, counter)
    scene.small("mug", "Mug", "red", (1.3, 4.55, 0.94), counter)
    scene.small("bowl", "Bowl", "green", (1.65, 4.6, 0.94), counter)

    door = (
        '<body pos="0.4 0 0.35"><joint axis="0 1 0" range="0 1.8"/>'
        f"{scene.boxes('white', (-0.8, 0, 0, 1.7, 0, 0.04))}</body>"
    )
    shelf = scene.boxes("white", (-0.38, 0.38, 0.78, 0.8, -0.33, 0.3))
    shape = scene.boxes("white", *_carcass(0.4, 1.7, 0.35)) + shelf + door
    shape += _site(-0.36, 0.36, 0.8, 1.2, -0.3, 0.3)
    fridge = scene.add("refrigerator", "Fridge", "Fridge_1", (4.2, 4.6, 0), SOUTH, shape)
    scene.small("apple", "Apple", "red", (4.3, 4.5, 0.8), fridge)
    scene.small("bottle", "Bottle", "green", (4.05, 4.5, 0.8), fridge)

    table = scene.table("table", "DiningTable", "wood", (3.6, 0.5), NORTH, 0.7, 0.76, 0.4)
    scene.small("mug", "Mug", "blue", (3.3, 0.6, 0.76), table)
    scene.small("vase", "Vase", "yellow", (3.9, 0.6, 0.76), table)
    scene.table("table", "SideTable", "yellow", (0.3, 1.7), EAST, 0.35, 0.6, 0.25)


def _bedroom(scene):
    shape = scene.boxes("wood", *_carcass(0.5, 0.9, 0.25)) + _site(
        -0.48, 0.48, 0.9, 1.1, -0.23, 0.23
    )
    for low in (0.6, 0.3):
        tray = (
            (-0.47, 0.47, low, low + 0.02, -0.22, 0.25),
            (-0.48, 0.48, low, low + 0.28, 0.25, 0.27),
        )
        shape += (
            f'<body><joint type="slide" axis="0 0 -1" range="-0.35 0"/>{scene.boxes("wood", *tray)}'
            f"{_site(-0.45, 0.45, low + 0.02, low + 0.2, -0.1, 0.23)}</body>"
        )
    dresser = scene.add("chestofdrawers", "Dresser", "Dresser_1", (6.2, 4.7, 0), SOUTH, shape)
    scene.small("book", "Book", "blue", (6.3, 4.6, 0.62), dresser)
    scene.small("book", "Book", "black", (6.1, 4.6, 0.32), dresser)

    shape = scene.boxes("green", (-0.7, 0.7, 0, 0.5, -1, 1), (-0.7, 0.7, 0.5, 1.0, -1, -0.92))
    bed = scene.add(
        "bed",
        "Bed",
        "Bed_1",
        (7.95, 0.8, 0),
        WEST,
        shape + _site(-0.65, 0.65, 0.5, 0.8, -0.85, 0.95),
    )
    scene.small("pillow", "Pillow", "white", (7.9, 1.2, 0.5), bed)
    desk = scene.table("desk", "Desk", "white", (8.65, 3.6), WEST, 0.6, 0.78, 0.3)
    shape = scene.boxes(
        "yellow", (-0.03, 0.03, 0, 0.3, -0.03, 0.03), (-0.1, 0.1, 0.3, 0.45, -0.1, 0.1)
    )
    scene.add("lamp", "DeskLamp", "Desk_Lamp_1", (8.75, 4.05, 0.78), WEST, shape, desk)
    scene.small("obja", "ObjaRubberDuck", "yellow", (8.55, 3.5, 0.78), desk)
    scene.small("cup", "Cup", "black", (8.55, 3.2, 0.78), desk)
    shape = scene.boxes("grey", (-0.25, 0.25, 0, 0.9, -0.25, 0.25))
    scene.add("obja", "Sculpture", "f" * 32, (5.4, 0.4, 0), EAST, shape)


def _carcass(x, height, z):
    """Five boards around a hollow that opens to the front."""
    return [
        (-x, -x + 0.02, 0, height, -z, z),
        (x - 0.02, x, 0, height, -z, z),
        (-x, x, 0, height, -z, -z + 0.02),
        (-x, x, 0, 0.05, -z, z),
        (-x, x, height - 0.02, height, -z, z),
    ]


def _site(*extents, tag='site group="5"'):
    low, high = np.reshape(extents, (3, 2)).T
    pos, size = _text((low + high) / 2), _text((high - low) / 2)
    return f'<{tag} type="box" pos="{pos}" size="{size}"/>'


def _text(numbers):
    return " ".join(f"{number:.5f}" for number in numbers)


class _Scene:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self.assets = folder / f"{name}_assets"
        self.assets.mkdir(parents=True, exist_ok=True)
        self.meshes, self.bodies, self.metadata, self.counts = [], [], {}, Counter()

    def boxes(self, material, *boxes):
        """A visual mesh of boxes, each (x0, x1, y0, y1, z0, z1), and a collider for each."""
        lines = ["vt 0 0", "vt 1 0", "vt 1 1", "vt 0 1"]
        lines += [f"vn {_text(sign * np.eye(3)[axis])}" for axis in range(3) for sign in (-1, 1)]
        quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
        colliders = ""
        for index, box in enumerate(boxes):
            lines += [f"v {_text(corner)}" for corner in product(box[:2], box[2:4], box[4:])]
            for side, quad in enumerate(quads, 1):
                corners = (f"{8 * index + v + 1}/{uv}/{side}" for uv, v in enumerate(quad, 1))
                lines.append("f " + " ".join(corners))
            colliders += _site(*box, tag='geom class="__DYNAMIC_MJT__"')
        mesh = f"mesh_{len(self.meshes)}"
        (self.assets / f"{mesh}.obj").write_text("\n".join(lines) + "\n")
        self.meshes.append(f'<mesh name="{mesh}" file="{self.assets.name}/{mesh}.obj"/>')
        visual = f'<geom class="__VISUAL_MJT__" type="mesh" mesh="{mesh}" material="{material}"/>'
        return visual + colliders

    def structure(self, name, material, *boxes):
        self.bodies.append(f'<body name="{name}">{self.boxes(material, *boxes)}</body>')

    def wall(self, room, paint, axis, at, start, end, hole):
        spans = [(start, end, 0, 2.8)]
        if hole:
            a, b, sill, top = hole
            spans = [(start, a, 0, 2.8), (b, end, 0, 2.8), (a, b, top, 2.8)] + [(a, b, 0, sill)] * (
                sill > 0
            )
        across = at, at + 0.025
        boxes = [(*s[:2], *across, *s[2:]) if axis == "x" else (*across, *s) for s in spans]
        self.structure(f"wall_{room}_{len(self.bodies)}", paint, *boxes)

    def add(self, lemma, category, asset, position, heading, inner, parent="", static=True):
        room = KITCHEN if position[0] < 5 else BEDROOM
        self.counts[asset] += 1
        name = f"{lemma}_{hashlib.md5(asset.encode()).hexdigest()}_{self.counts[asset]}_0_{room}"
        half = math.radians(heading + 90) / 2
        quat = np.repeat([math.cos(half), math.sin(half)], 2) / math.sqrt(2)
        joint = "" if static else "<freejoint/>"
        self.bodies.append(
            f'<body name="{name}" pos="{_text(position)}" quat="{_text(quat)}">'
            f"{joint}{inner}</body>"
        )
        self.metadata[name] = {
            "hash_name": name,
            "asset_id": asset,
            "object_id": f"{category}|{room}|{len(self.metadata)}",
            "category": category,
            "is_static": static,
            "parent": parent,
            "children": [],
            "room_id": room,
            "name_map": {"bodies": {name: asset}, "joints": {}, "sites": {}},
        }
        if parent:
            self.metadata[parent]["children"].append(name)
        return name

    def table(self, lemma, category, material, place, heading, x, height, z):
        corners = product((-x, x - 0.05), (-z, z - 0.05))
        legs = [(a, a + 0.05, 0, height - 0.04, b, b + 0.05) for a, b in corners]
        shape = self.boxes(material, (-x, x, height - 0.04, height, -z, z), *legs)
        shape += _site(-x, x, height, height + 0.2, -z, z)
        return self.add(lemma, category, f"{category}_1", (*place, 0), heading, shape, static=False)

    def small(self, lemma, category, colour, position, parent):
        x, height, z = {"Book": (0.11, 0.04, 0.08), "Pillow": (0.2, 0.1, 0.14)}.get(
            category, (0.05, 0.12, 0.05)
        )
        shape = self.boxes(colour, (-x, x, 0, height, -z, z))
        if category == "Apple":
            shape = f'<geom class="__VISUAL_MJT__" size="0.05" pos="0 0.05 0" material="{colour}"/>'
        return self.add(
            lemma, category, f"{category}_{colour}", position, SOUTH, shape, parent, static=False
        )

    def write(self):
        grain = 1 + 0.12 * np.sin(np.arange(64) * 0.9)[:, None, None] * np.ones((64, 64, 1))
        pixels = (grain * WOOD).astype(np.uint8)
        pixels[0, 0] = WOOD_CORNER
        Image.fromarray(pixels).save(self.assets / "wood.png")
        materials = [f'<material name="{name}" rgba="{rgb} 1"/>' for name, rgb in COLOURS.items()]
        path = self.folder / f"{self.name}.xml"
        path.write_text(
            _MJCF.format(
                name=self.name,
                assets="\n".join(materials + self.meshes),
                bodies="\n".join(self.bodies),
            )
        )
        metadata = json.dumps({"objects": self.metadata}, indent=4)
        (self.folder / f"{self.name}_metadata.json").write_text(metadata)
        return path


_MJCF = """<mujoco model="{name}">
<compiler angle="radian" balanceinertia="true"/>
<default>
  <default class="__VISUAL_MJT__"><geom contype="0" conaffinity="0" mass="0.01"/></default>
  <default class="__DYNAMIC_MJT__"><geom conaffinity="15" group="4" rgba="1 0 1 1"/></default>
</default>
<asset>
<texture name="wood" type="2d" file="{name}_assets/wood.png"/>
<material name="wood" texture="wood"/>
<material name="glass" rgba="0.8 0.9 1 0.2"/>
{assets}
</asset>
<worldbody>
<geom name="floor" type="plane" size="0 0 0.01" group="4"/>
{bodies}
</worldbody>
</mujoco>
"""
