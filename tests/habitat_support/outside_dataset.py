"""A small scene dataset in the layouts of ReplicaCAD and HSSD, written without our exporter.

Everything here is in Habitat's axes, y up. A wall with a doorway at x = 0 parts a kitchen (x < 0)
from a lounge. The floor is 0.1 above the origin.
"""

import base64
import gzip
import io
import json
from itertools import product

import numpy as np
from PIL import Image

FLOOR = 0.1
TABLE, BENCH = (
    "0f3c9a7e5b1d2468ace013579bdf02468ace1357",
    "77aa00bb11cc22dd33ee44ff5566778899aabbcc",
)
DATASET = "data/homes/homes.scene_dataset_config.json"
CAN, BOX = "002_master_chef_can", "004_sugar_box"
QUADS = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def gltf(path, *boxes):
    """Each box is two corners and a colour or a picture. All are one cube, posed by their nodes."""
    corners = np.array(list(product((0, 1), repeat=3)), dtype="<f4")[np.ravel(QUADS)]
    uvs = np.column_stack([corners[:, 0], 1 - corners[:, 2]]).astype("<f4")
    faces = (np.arange(0, 24, 4)[:, None] + (0, 1, 2, 0, 2, 3)).astype("<u2")
    blobs = [corners.tobytes(), uvs.tobytes(), faces.tobytes()]

    def uri(data):
        return "data:application/octet-stream;base64," + base64.b64encode(data).decode()

    file = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": len(blob), "uri": uri(blob)} for blob in blobs],
        "bufferViews": [{"buffer": i, "byteLength": len(blob)} for i, blob in enumerate(blobs)],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 24, "type": "VEC3"},
            {"bufferView": 1, "componentType": 5126, "count": 24, "type": "VEC2"},
            {"bufferView": 2, "componentType": 5123, "count": 36, "type": "SCALAR"},
        ],
        "scenes": [{"nodes": list(range(len(boxes)))}],
        "scene": 0,
    }
    for index, (low, high, look) in enumerate(boxes):
        if isinstance(look, Image.Image):
            look.save(png := io.BytesIO(), "PNG")
            file |= {"images": [{"uri": uri(png.getvalue())}], "textures": [{"source": 0}]}
            surface = {"baseColorTexture": {"index": 0}}
        else:
            surface = {"baseColorFactor": [*(channel**2.2 for channel in look), 1]}
        primitive = {
            "attributes": {"POSITION": 0, "TEXCOORD_0": 1},
            "indices": 2,
            "material": index,
        }
        node = {"mesh": index, "translation": low, "scale": np.subtract(high, low).tolist()}
        file.setdefault("materials", []).append({"pbrMetallicRoughness": surface})
        file.setdefault("meshes", []).append({"primitives": [primitive]})
        file.setdefault("nodes", []).append(node)
    put(path, file)


def air(position, half, link=None):
    box = {"position": [*map(float, position)], "scale": [*map(float, half)], "up": [0.0, 1.0, 0.0]}
    return box | ({"parent_link": link} if link else {})


def link(name, *boxes):
    """Of URDF boxes, each a centre, a size and a colour. Its mass is off its origin."""
    shapes = ""
    for centre, size, colour in boxes:
        body = f'<origin xyz="{centre}"/><geometry><box size="{size}"/></geometry>'
        paint = f'<material name="{colour}"><color rgba="{colour} 1"/></material>'
        shapes += f"<visual>{body}{paint}</visual><collision>{body}</collision>"
    inertia = '<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
    return f'<link name="{name}"><inertial><mass value="1"/>{inertia}</inertial>{shapes}</link>'


def joint(kind, child, origin, axis, lower, upper):
    return (
        f'<joint name="{child}_joint" type="{kind}"><parent link="body"/><child link="{child}"/>'
        f'<origin xyz="{origin}"/><axis xyz="{axis}"/>'
        f'<limit lower="{lower}" upper="{upper}" effort="1" velocity="1"/></joint>'
    )


def write_dataset(root):
    home = (root / DATASET).parent
    folders = {"stages": "stages", "objects": "objects/*", "articulated_objects": "urdf/*"}
    folders |= {"scene_instances": "scenes", "semantic_scene_descriptor_instances": "semantics"}
    put(root / DATASET, {key: {"paths": {".json": [folder]}} for key, folder in folders.items()})
    _stage(home)
    _rigid_furniture(home)
    _articulated_furniture(home)
    _portable_objects(root / "data/objects/ycb")

    def at(template, x, z, quarter_turns=0, **more):
        angle = quarter_turns * np.pi / 4
        pose = {"translation": [x, FLOOR, z], "rotation": [np.cos(angle), 0, np.sin(angle), 0]}
        return {"template_name": template, "motion_type": "STATIC", **pose, **more}

    scene = {
        "stage_instance": {"template_name": "stages/flat"},
        "translation_origin": "asset_local",
        "object_instances": [
            at(TABLE, 2.0, -1.8),
            at(TABLE, 2.4, 1.6, 1),
            at(BENCH, -2.0, 2.1, non_uniform_scale=[1.5, 1, -1]),
            at("lamp", 3.6, -2.6),
        ],
        "articulated_object_instances": [
            at("fridge", -3.6, 0.5, 1, fixed_base=True),
            at("kitchen_counter", -2.0, -2.65, fixed_base=True),
        ],
    }
    put(home / "scenes/apt_0.scene_instance.json", scene)
    rooms = {"kitchen": (-4, 0), "living room": (0, 4)}
    regions = [
        {
            "name": f"{label}.001",
            "label": label,
            "poly_loop": [[x, FLOOR, z] for x, z in ((a, -3), (b, -3), (b, 3), (a, 3))],
            "floor_height": FLOOR,
            "extrusion_height": 2.5,
            "min_bounds": [a, FLOOR, -3],
            "max_bounds": [b, 2.6, 3],
        }
        for label, (a, b) in rooms.items()
    ]
    put(
        home / "semantics/lexicon.json",
        {"classes": [{"id": 1, "name": "table"}, {"id": 2, "name": "bench"}]},
    )
    put(
        home / "semantics/102.semantic_config.json",
        {"semantic_descriptor_filename": "lexicon.json", "region_annotations": regions},
    )
    put(home / "filters/102.json", {"manually_filtered": [f"{BENCH}_:0000|receptacle_aabb_under"]})
    annotated = {
        "semantic_scene_instance": "102",
        "user_defined": {"scene_filter_file": "filters/102.json"},
    }
    put(home / "scenes/102.scene_instance.json", scene | annotated)


def _stage(home):
    plaster, top = (0.85, 0.82, 0.7), 2.6
    walls = [((-4.1, -3), (-4, 3)), ((4, -3), (4.1, 3)), ((-4, -3.1), (4, -3)), ((-4, 3), (4, 3.1))]
    walls += [((-0.05, -3), (0.05, 0.5)), ((-0.05, 1.5), (0.05, 3))]
    gltf(
        home / "stages/flat.gltf",
        ((-4, 0, -3), (4, FLOOR, 3), (0.5, 0.45, 0.4)),
        ((-4, top, -3), (4, top + 0.1, 3), (1, 1, 1)),
        ((3.5, FLOOR, -0.5), (4, 0.9, 0.3), (0.9, 0.8, 0.1)),
        *(((a[0], FLOOR, a[1]), (b[0], top, b[1]), plaster) for a, b in walls),
    )
    ledge = {"receptacle_aabb_ledge": air((3.75, 0.95, -0.1), (0.22, 0.05, 0.38))}
    config = {
        "render_asset": "flat.gltf",
        "up": [0, 1, 0],
        "front": [0, 0, -1],
        "user_defined": ledge,
    }
    put(home / "stages/flat.stage_config.json", config)


def _rigid_furniture(home):
    brown, green = (0.5, 0.3, 0.12), (0.1, 0.6, 0.2)
    legs = [
        ((x, 0, z), (x + 0.06, 0.7, z + 0.06), brown) for x in (-0.6, 0.54) for z in (-0.4, 0.34)
    ]
    gltf(home / f"objects/0/{TABLE}.gltf", ((-0.6, 0.7, -0.4), (0.6, 0.75, 0.4), brown), *legs)
    header = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\n"
    header += (
        "property float z\nelement face 2\nproperty list uchar int vertex_indices\nend_header\n"
    )
    corners = "".join(f"{x} 0.75 {z}\n" for x in (-0.55, 0.55) for z in (-0.35, 0.35))
    put(home / f"objects/0/{TABLE}.ply", header + corners + "3 0 1 3\n3 0 3 2\n")
    top = air((0, 0, 0), (1, 1, 1)) | {"mesh_filepath": f"{TABLE}.ply"}
    put(
        home / f"objects/0/{TABLE}.object_config.json",
        {
            "render_asset": f"{TABLE}.gltf",
            "semantic_id": 1,
            "user_defined": {f"receptacle_mesh_{TABLE}": top},
        },
    )
    gltf(
        home / f"objects/7/{BENCH}.gltf",
        ((-0.5, 0.4, -0.25), (0.5, 0.45, 0.25), green),
        ((-0.5, 0, -0.3), (0.5, 0.9, -0.25), green),
    )
    places = {
        "receptacle_aabb_seat": air((0, 0.5, 0), (0.45, 0.05, 0.22)),
        "receptacle_aabb_under": air((0, 0.05, 0), (0.45, 0.05, 0.22)),
    }
    put(
        home / f"objects/7/{BENCH}.object_config.json",
        {"render_asset": f"{BENCH}.gltf", "semantic_id": 2, "user_defined": places},
    )
    gltf(home / "objects/l/lamp.gltf", ((-0.1, 0, -0.1), (0.1, 1.6, 0.1), (0.6, 0.1, 0.6)))
    put(home / "objects/l/lamp.object_config.json", {"render_asset": "lamp.gltf"})


def _articulated_furniture(home):
    """Both face +z. The fridge's door opens toward its lower limit."""
    white, blue = "0.95 0.95 0.95", "0.1 0.25 0.8"
    carcass = [(f"{x} 0.8 0", "0.04 1.6 0.6", white) for x in (-0.35, 0.35)]
    carcass += [(f"0 {y} 0", "0.7 0.04 0.6", white) for y in (0.02, 0.8, 1.58)]
    fridge = link("body", *carcass, ("0 0.8 -0.29", "0.7 1.6 0.02", white))
    fridge += link("door", ("0.37 0.8 0.02", "0.74 1.6 0.04", white))
    fridge += joint("revolute", "door", "-0.37 0 0.3", "0 1 0", -1.9, 0)
    places = {"receptacle_aabb_middle": air((0, 0.92, 0), (0.3, 0.08, 0.25), "body")}
    furniture = {"fridge": (fridge, places)}

    counter = link("body", ("0 0.88 0", "1.6 0.04 0.6", blue), ("0 0.3 0", "1.6 0.6 0.6", blue))
    places = {"receptacle_aabb_top": air((0, 0.95, 0), (0.75, 0.05, 0.27), "body")}
    for name, x in (("drawer1", -0.4), ("drawer2", 0.4)):
        sides = [(f"{side} 0.07 0", "0.02 0.14 0.56", white) for side in (-0.37, 0.37)]
        counter += link(
            name,
            ("0 0 0", "0.76 0.02 0.56", white),
            ("0 0.09 0.29", "0.78 0.24 0.02", blue),
            *sides,
        )
        counter += joint("prismatic", name, f"{x} 0.64 0", "0 0 1", 0, 0.45)
        places[f"receptacle_aabb_{name}"] = air((0, 0.06, 0.03), (0.33, 0.05, 0.2), name)
    furniture["kitchen_counter"] = counter, places
    for name, (links, places) in furniture.items():
        put(home / f"urdf/{name}/{name}.urdf", f'<robot name="{name}">{links}</robot>')
        config = {"urdf_filepath": f"{name}.urdf", "user_defined": places}
        put(home / f"urdf/{name}/{name}.ao_config.json", config)


def _portable_objects(folder):
    """As in YCB, z is up in the files. The can's label is red, with a white band at its top."""
    label = Image.new("RGB", (16, 16), (220, 20, 20))
    label.paste((255, 255, 255), (0, 0, 16, 4))
    for name, half, look in ((CAN, 0.05, label), (BOX, 0.04, (0.95, 0.85, 0.1))):
        gltf(folder / f"meshes/{name}.gltf", ((-half, -half, 0), (half, half, 0.14), look))
        config = {"render_asset": f"../meshes/{name}.gltf", "up": [0, 0, 1], "front": [0, 1, 0]}
        put(folder / f"configs/{name}.object_config.json", config | {"semantic_id": 2})


def standing(x, level, z):
    """The pose of an object whose underside is this high. Its origin is its middle."""
    return [[1, 0, 0, x], [0, 1, 0, FLOOR + level + 0.07], [0, 0, 1, z], [0, 0, 0, 1]]


ON_TABLE, ON_OTHER_TABLE = standing(2.1, 0.75, -1.8), standing(2.4, 0.75, 1.7)
ON_BENCH, ON_COUNTER = standing(-1.5, 0.45, 2.1), standing(-2, 0.9, -2.65)
IN_FRIDGE, IN_OPEN_DRAWER = standing(-3.55, 0.82, 0.5), standing(-2.4, 0.65, -2.15)
ON_LEDGE, IN_MIDAIR = standing(3.75, 0.8, -0.1), standing(1, 1.5, 0)


def episode(scene, *objects, **fields):
    """Each object is a template, a start and a goal or None."""
    names = [name for name, _, _ in objects]
    handles = [f"{name}_:{names[:index].count(name):04}" for index, name in enumerate(names)]
    return {
        "episode_id": "0",
        "scene_id": scene,
        "scene_dataset_config": DATASET,
        "additional_obj_config_paths": ["data/objects/ycb/configs/"],
        "start_position": [0, 0, 0],
        "start_rotation": [0, 0, 0, 1],
        "info": {},
        "ao_states": {},
        "rigid_objs": [[f"{name}.object_config.json", start] for name, start, _ in objects],
        "targets": {handle: o[2] for handle, o in zip(handles, objects, strict=True) if o[2]},
    } | fields


def write_episodes(path, *episodes):
    path.write_bytes(gzip.compress(json.dumps({"config": None, "episodes": episodes}).encode()))
    return path
