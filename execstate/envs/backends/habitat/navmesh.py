"""Where the robot's base can go, as Habitat works it out from a scene's meshes."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from execstate.core.house import ROBOT_RADIUS, House, Point, Thing, Vector
from execstate.envs.backends.habitat.axes import y_up, z_up
from execstate.envs.backends.habitat.dataset import instance, scratch_dataset
from execstate.envs.backends.habitat.installed import habitat_sim, hushed, magnum, simulator
from execstate.envs.scene.backend import Body
from execstate.envs.shapes.parts import Part, joined

ROBOT_HEIGHT = 1.45
CELL, MOST_CELLS = 0.025, 1200
"""Cells are made larger only if a side of the scene would have more than this many."""
STEP = 0.1
_NEAR = 0.15
_ON_THE_FLOOR = 0.04

Obstacle = tuple[Sequence[Part], Vector, float]
"""Parts, with their position and yaw."""


class Navmesh:
    def __init__(self, structure: Sequence[Part], obstacles: Iterable[Obstacle]) -> None:
        with scratch_dataset() as dataset:
            dataset.add_stage("house", [joined(structure)])
            placed = [
                instance(dataset.add_object(f"thing-{number}", [joined(parts)]).name, position, yaw)
                for number, (parts, position, yaw) in enumerate(obstacles)
            ]
            scene = dataset.add_scene("house", "house", placed)
            dataset.finish()
            self._finder = _compute(dataset.config, scene)

    def path(self, start: Point, goal: Point) -> list[Point] | None:
        """With both ends; None if the navmesh does not join them."""
        query = habitat_sim().ShortestPath()
        query.requested_start, query.requested_end = _on_floor(start), _on_floor(goal)
        if not self._finder.is_loaded or not self._finder.find_path(query):
            return None
        first, *corners, last = ((x, y) for x, y, _ in z_up(query.points).round(4).tolist())
        if math.dist(first, start) > _NEAR or math.dist(last, goal) > _NEAR:
            return None
        return [start, *(corner for corner in corners if corner not in (start, goal)), goal]

    def island(self, point: Point) -> int | None:
        """The number of the stretch of floor that the point is on, if the robot fits there."""
        spot = _on_floor(point)
        if not self._finder.is_loaded or not self._finder.is_navigable(spot, 3 * STEP):
            return None
        return int(self._finder.get_island(spot))

    def save(self, path: Path) -> None:
        self._finder.save_nav_mesh(str(path))


def navmesh_of(house: House, bodies: Sequence[Body]) -> Navmesh:
    """Around the building, its fixtures with their doors shut, and what stands on the floor."""
    things: dict[str, Thing] = {**house.fixture_by_id}
    things |= {item.id: item for item in house.objects if item.position[2] < _ON_THE_FLOOR}
    structure: list[Part] = []
    obstacles = []
    for body in bodies:
        owner, _, piece = body.name.rpartition("/")
        if thing := things.get(owner if piece.startswith("door") else body.name):
            obstacles.append((body.parts, thing.position, thing.yaw))
        elif owner == "structure":
            structure += body.parts
    return Navmesh(structure, obstacles)


def _compute(dataset: Path, scene: Path) -> Any:
    habitat = habitat_sim()
    finder, settings = habitat.PathFinder(), habitat.NavMeshSettings()
    with simulator(dataset, scene, enable_physics=True) as loaded, hushed():
        size = loaded.scene_aabb.size()
        settings.cell_size = max(CELL, max(size.x, size.z) / MOST_CELLS)
        settings.cell_height, settings.agent_max_climb = STEP / 2, STEP
        settings.agent_radius, settings.agent_height = ROBOT_RADIUS, ROBOT_HEIGHT
        settings.include_static_objects = True
        loaded.recompute_navmesh(finder, settings)
    return finder


def _on_floor(point: Point) -> Any:
    return magnum().Vector3(*y_up((*point, 0)).tolist())
