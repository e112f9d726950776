"""Colour, depth and semantic images from Habitat's cameras."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from execstate.envs.backends.habitat.axes import Y_UP, y_up, y_up_matrices
from execstate.envs.backends.habitat.context import drawing_simulator, with_opengl
from execstate.envs.backends.habitat.dataset import NO_LIGHTS, scratch_dataset
from execstate.envs.backends.habitat.installed import habitat_sim, magnum
from execstate.envs.scene.backend import FAR, NEAR, Body, Layout
from execstate.envs.scene.geometry import Ints, rotation
from execstate.envs.scene.view import Camera, Size

# Habitat's cameras look along -z, with y up.
_OPTICAL_AXES = np.array([(0.0, 0, -1), (-1, 0, 0), (0, 1, 0)])
_OUT_OF_SIGHT = y_up_matrices((0, 0, -10 * FAR), np.eye(3))
# A simulator filters its default environment map as it starts, which takes a CPU some ten seconds.
# Flat shading does not use the map, so the default is given one that does not exist.
_NO_ENVIRONMENT_MAP = {"enable_ibl": False, "ibl_envmap_filename": "none"}


class HabitatRenderer:
    """Every body is an object in an empty scene, so that it has a semantic id and can go."""

    def __init__(self, bodies: Sequence[Body]) -> None:
        with_opengl(self._load, bodies)
        self._poses = np.full((len(bodies), 4, 4), np.nan)

    def render(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.uint8]:
        rgba = with_opengl(self._observe, "COLOR", layout, camera, size)
        return np.stack([rgba[..., channel] for channel in range(3)], axis=-1)

    def depth(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.float32]:
        return with_opengl(self._observe, "DEPTH", layout, camera, size).astype(np.float32)

    def segment(self, layout: Layout, camera: Camera, size: Size) -> Ints:
        return with_opengl(self._observe, "SEMANTIC", layout, camera, size).astype(np.intp) - 1

    def _load(self, bodies: Sequence[Body]) -> None:
        with scratch_dataset() as dataset:
            templates = [
                dataset.add_object(f"body-{index}", body.parts, semantic_id=index + 1)
                for index, body in enumerate(bodies)
            ]
            scene = dataset.write(
                "scenes/empty.scene_instance.json",
                {"stage_instance": {"template_name": "NONE"}, "default_lighting": NO_LIGHTS},
            )
            dataset.finish(**_NO_ENVIRONMENT_MAP)
            sensors = [_sensor(kind, (8, 8)) for kind in ("COLOR", "SEMANTIC")]
            self._simulator = loaded = drawing_simulator(self, dataset.config, scene, sensors)
            add = loaded.get_rigid_object_manager().add_object_by_template_handle
            self._objects = [add(str(path), light_setup_key=NO_LIGHTS) for path in templates]

    def _observe(self, kind: str, layout: Layout, camera: Camera, size: Size) -> NDArray[Any]:
        self._arrange(layout)
        spec, loaded = _sensor(kind, size), self._simulator
        if spec.uuid not in loaded._sensors:
            loaded.add_sensor(spec)
        pose = np.eye(4)
        pose[:3, :3] = Y_UP @ rotation(camera.yaw, camera.pitch) @ _OPTICAL_AXES
        pose[:3, 3] = y_up(camera[:3])
        head = loaded.get_agent(0).scene_node
        head.transformation = magnum().Matrix4(pose)
        across = 2 * math.atan(math.tan(camera.fov / 2) * size[0] / size[1])
        head.subtree_sensors[spec.uuid].fov = math.degrees(across)
        sensor = loaded._sensors[spec.uuid]
        # Habitat draws bodies in the order they were added, and blends only if it is left on.
        gl = magnum().gl.Renderer
        gl.set_blend_function(
            gl.BlendFunction.SOURCE_ALPHA, gl.BlendFunction.ONE_MINUS_SOURCE_ALPHA
        )
        gl.set_feature(gl.Feature.BLENDING, kind == "COLOR")
        sensor.draw_observation()
        image: NDArray[Any] = sensor.get_observation()
        return image

    def _arrange(self, layout: Layout) -> None:
        poses = np.tile(_OUT_OF_SIGHT, (len(self._poses), 1, 1))
        poses[layout.bodies] = y_up_matrices(layout.positions, layout.rotations)
        for body in np.flatnonzero((poses != self._poses).any(axis=(1, 2))).tolist():
            self._objects[body].transformation = magnum().Matrix4(poses[body])
        self._poses = poses


def _sensor(kind: str, size: Size) -> Any:
    habitat = habitat_sim()
    spec = habitat.CameraSensorSpec()
    spec.uuid, spec.sensor_type = f"{kind} {size}", getattr(habitat.SensorType, kind)
    spec.resolution, spec.position = [size[1], size[0]], magnum().Vector3()
    spec.near, spec.far = NEAR, FAR
    if kind != "COLOR":
        spec.channels = 1
    return spec
