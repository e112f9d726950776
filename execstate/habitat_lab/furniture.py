"""A fixture as a Habitat asset: a rigid object or, if it has doors, an articulated one."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from execstate.core.house import Vector
from execstate.envs.backends.habitat.axes import y_up
from execstate.envs.backends.habitat.dataset import Dataset, Json
from execstate.envs.backends.habitat.glb import Solid, write_parts, write_solids
from execstate.envs.shapes import Part, Shape, Support

_RECEPTACLE_HEIGHT = 0.1


def receptacle_name(number: int) -> str:
    return f"receptacle_aabb_{number}"


def add_rigid(dataset: Dataset, name: str, shape: Shape, semantic_id: int) -> str:
    """Returns the name of its template, as does ``add_articulated``."""
    write_solids(dataset.path(f"objects/{name}.collision.glb"), _pieces(shape.parts))
    config = dataset.add_object(
        name,
        shape.parts,
        collision_asset=f"{name}.collision.glb",
        join_collision_meshes=False,
        semantic_id=semantic_id,
        user_defined={receptacle_name(n): _receptacle(s) for n, s in enumerate(shape.supports)},
    )
    return f"objects/{config.name}"


def add_articulated(dataset: Dataset, name: str, shape: Shape, semantic_id: int) -> str:
    """Link i is door i, and its joint runs from 0, shut, to its travel."""
    folder = dataset.path(f"urdf/{name}/{name}.urdf").parent
    robot = Element("robot", name=name)

    def add_link(link: str, parts: Sequence[Part], origin: Vector) -> None:
        element = SubElement(robot, "link", name=link)
        inertial = SubElement(element, "inertial")
        SubElement(inertial, "mass", value="2")
        SubElement(inertial, "inertia", ixx="0.1", iyy="0.1", izz="0.1", ixy="0", ixz="0", iyz="0")
        if parts:
            write_parts(folder / f"{link}.glb", parts)
            write_solids(folder / f"{link}.collision.glb", _pieces(parts))
            for tag, file in (("visual", f"{link}.glb"), ("collision", f"{link}.collision.glb")):
                use = SubElement(element, tag)
                SubElement(use, "origin", xyz=_triple(-np.array(origin)))
                SubElement(SubElement(use, "geometry"), "mesh", filename=file)

    add_link(_link(None), shape.parts, (0, 0, 0))
    for number, door in enumerate(shape.doors):
        hinged = door.joint == "hinge"
        origin = door.pivot if hinged else (0, 0, 0)
        add_link(_link(number), door.parts, origin)
        kind = "revolute" if hinged else "prismatic"
        joint = SubElement(robot, "joint", name=f"{_link(number)}_joint", type=kind)
        SubElement(joint, "parent", link=_link(None))
        SubElement(joint, "child", link=_link(number))
        SubElement(joint, "origin", xyz=_triple(origin))
        SubElement(joint, "axis", xyz=_triple(door.axis))
        SubElement(joint, "limit", lower="0", upper=f"{door.travel:.5f}", effort="50", velocity="2")
    indent(robot)
    ElementTree(robot).write(folder / f"{name}.urdf", encoding="utf-8", xml_declaration=True)
    config = {
        "urdf_filepath": f"{name}.urdf",
        "base_type": "fixed",
        "link_order": "urdf_order",
        "semantic_id": semantic_id,
        "user_defined": {
            receptacle_name(number): _receptacle(support) | {"parent_link": _link(support.door)}
            for number, support in enumerate(shape.supports)
        },
    }
    dataset.write(f"urdf/{name}/{name}.ao_config.json", config)
    return f"{name}/{name}.ao_config.json"


def _link(door: int | None) -> str:
    return "body" if door is None else f"door{door}"


def _triple(vector: Vector | np.ndarray) -> str:
    return " ".join(f"{value:.5f}" for value in y_up(vector))


def _receptacle(support: Support) -> Json:
    """A box of air that stands on the support. Its scale is half its size."""
    half = min(_RECEPTACLE_HEIGHT, support.headroom) / 2
    return {
        "position": y_up(np.add(support.centre, (0, 0, half))).tolist(),
        "scale": abs(y_up((*support.half_size, half))).tolist(),
        "up": [0.0, 1.0, 0.0],
    }


def _pieces(parts: Sequence[Part]) -> Iterator[Solid]:
    """Habitat collides with each mesh's convex hull, so what is not joined is kept apart."""
    for part in parts:
        ends = part.faces.ravel(), np.roll(part.faces, 1, axis=1).ravel()
        edges = coo_array((np.ones(part.faces.size), ends), shape=(len(part.vertices),) * 2)
        labels = connected_components(edges, directed=False)[1][part.faces[:, 0]]
        for label in np.unique(labels):
            used, faces = np.unique(part.faces[labels == label], return_inverse=True)
            yield part.vertices[used], faces.reshape(-1, 3)
