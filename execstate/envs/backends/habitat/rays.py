"""Ray casts that meet every body's own triangles.

Habitat collides with a movable object's convex hull, which would fill a cabinet and lid a bowl.
Only a stage keeps its triangles. So the bodies are stacked apart in one stage, which never moves,
and a ray is cast at each body whose box it crosses, in that body's frame.
"""

from collections.abc import Sequence

import numpy as np

from execstate.envs.backends.habitat.axes import y_up
from execstate.envs.backends.habitat.dataset import scratch_dataset
from execstate.envs.backends.habitat.glb import write_solids
from execstate.envs.backends.habitat.installed import habitat_sim, magnum, simulator
from execstate.envs.scene.backend import FAR, NOTHING, Body, Hits, Layout
from execstate.envs.scene.geometry import Floats
from execstate.envs.shapes.parts import joined

_PADDING = 0.002


class Rays:
    def __init__(self, bodies: Sequence[Body]) -> None:
        solids = [(part.vertices, part.faces) for part in (joined(body.parts) for body in bodies)]
        self._lows = np.array([vertices.min(axis=0) for vertices, _ in solids], float) - _PADDING
        self._highs = np.array([vertices.max(axis=0) for vertices, _ in solids], float) + _PADDING
        heights = (self._highs - self._lows)[:, 2] + _PADDING
        self._shifts = np.zeros((len(bodies), 3))
        self._shifts[:, 2] = heights.cumsum() - heights.sum() / 2 - self._highs[:, 2]
        with scratch_dataset() as dataset:
            stacked = zip(solids, self._shifts, strict=True)
            write_solids(
                dataset.path("stages/stack.glb"),
                ((vertices + shift, faces) for (vertices, faces), shift in stacked),
            )
            dataset.describe_stage("stack")
            scene = dataset.add_scene("stack", "stack", ())
            dataset.finish()
            self._simulator = simulator(dataset.config, scene, enable_physics=True)

    def cast(self, layout: Layout, origin: Floats, directions: Floats) -> Hits:
        origins = ((origin - layout.positions)[:, None] @ layout.rotations)[:, 0]
        local = directions @ layout.rotations
        with np.errstate(divide="ignore", invalid="ignore"):
            one = (self._lows[layout.bodies] - origins)[:, None] / local
            other = (self._highs[layout.bodies] - origins)[:, None] / local
        enters = np.maximum(np.minimum(one, other).max(axis=2), 0)
        leaves = np.minimum(np.maximum(one, other).min(axis=2), FAR)
        rows, rays = np.nonzero(enters < leaves)
        nearest_first = np.argsort(enters[rows, rays], kind="stable")
        rows, rays = crossing = rows[nearest_first], rays[nearest_first]
        bodies = layout.bodies[rows]
        starts = origins[rows] + local[crossing] * enters[crossing][:, None] + self._shifts[bodies]

        struck, distances = [NOTHING] * len(directions), [np.inf] * len(directions)
        cast_ray, as_ray, vector = self._simulator.cast_ray, habitat_sim().geo.Ray, magnum().Vector3
        columns = (
            rays,
            bodies,
            enters[crossing],
            leaves[crossing],
            y_up(starts),
            y_up(local[crossing]),
        )
        for ray, body, enter, leave, start, way in zip(*(c.tolist() for c in columns), strict=True):
            if enter < distances[ray]:
                hits = cast_ray(as_ray(vector(*start), vector(*way)), leave - enter, 0).hits
                if hits and (distance := enter + hits[0].ray_distance) < distances[ray]:
                    struck[ray], distances[ray] = body, distance
        return Hits(np.array(struck, dtype=np.intp), np.array(distances, dtype=float))
