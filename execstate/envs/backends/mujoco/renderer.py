"""Colour, depth and segmentation images from MuJoCo's renderer."""

import math
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from execstate.envs.backends.mujoco.installed import mujoco
from execstate.envs.backends.mujoco.model import MeshModel
from execstate.envs.scene.backend import FAR, NEAR, NOTHING, Body, Layout
from execstate.envs.scene.geometry import Ints, rotation
from execstate.envs.scene.view import Camera, Size

AMBIENT = 0.49
SKYLIGHT, SKYLIGHT_DIRECTION = 0.33, (0.1, 0.05, -0.99)
KEY_LIGHT, KEY_LIGHT_DIRECTION = 0.45, (0.74, -0.5, -0.45)
"""Turning with the camera: from over its left shoulder, so that a box's three faces all differ."""
BLANK = np.ones(3), np.zeros(3), np.eye(3).ravel(), np.ones(4, dtype=np.float32)

# The garbage collector may run on any thread, with no OpenGL context or with someone else's. So
# the buffers of a renderer that has gone are held here, and freed when the next one is made.
_orphans: list[Any] = []


class MujocoRenderer:
    """Make and use it only inside ``opengl()``."""

    def __init__(self, bodies: Sequence[Body]) -> None:
        while _orphans:
            _orphans.pop().free()
        parts = [part for body in bodies for part in body.parts]
        self._body_of = np.repeat(np.arange(len(bodies)), [len(body.parts) for body in bodies])
        self._bodies = len(bodies)
        self._meshes = MeshModel(parts, for_drawing=True)
        model = self._meshes.model
        model.vis.quality.offsamples = model.vis.quality.shadowsize = 0
        model.vis.quality.numslices = model.vis.quality.numstacks = model.vis.quality.numquads = 4
        model.vis.global_.offwidth = model.vis.global_.offheight = 8
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        weakref.finalize(self, _orphans.append, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=len(parts))
        self._scene.flags[:] = 0
        self._scene.flags[mujoco.mjtRndFlag.mjRND_CULL_FACE] = 1
        self._scene.ngeom = len(parts)
        self._geoms = self._scene.geoms
        self._looks = [
            (
                # MuJoCo draws what is translucent twice.
                np.array((*part.material.colour, 1 - math.sqrt(1 - part.material.opacity)), "f4"),
                part.material.glow,
                part.material.gloss,
                int(model.geom_matid[index]),
            )
            for index, part in enumerate(parts)
        ]
        self._translucent = [int(part.material.opacity < 1) for part in parts]
        for index, geom in enumerate(self._geoms):
            mujoco.mjv_initGeom(geom, mujoco.mjtGeom.mjGEOM_MESH, *BLANK)
            geom.texcoord, geom.segid, geom.shininess = 1, index, 0.4
            geom.category, geom.transparent = mujoco.mjtCatBit.mjCAT_STATIC, 0
        self._scene.nlight = 2
        self._key_light, skylight = self._scene.lights[:2]
        for light, strength in ((self._key_light, KEY_LIGHT), (skylight, SKYLIGHT)):
            light.type = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
            light.diffuse[:] = strength
        skylight.dir[:] = SKYLIGHT_DIRECTION
        skylight.ambient[:] = AMBIENT
        skylight.specular[:] = 0.3

    def render(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.uint8]:
        self._arrange(layout, camera)
        return self._pixels(self._draw(size, segment=False))

    def depth(self, layout: Layout, camera: Camera, size: Size) -> NDArray[np.float32]:
        self._arrange(layout, camera)
        nearness = np.empty(size[::-1], dtype=np.float32)
        self._context.readDepthMap = mujoco.mjtDepthMap.mjDEPTH_ZEROFAR
        mujoco.mjr_readPixels(None, nearness, self._draw(size, segment=False), self._context)
        metres = NEAR * FAR / (NEAR + nearness[::-1] * (FAR - NEAR))
        return np.where(nearness[::-1] > 0, metres, np.float32(0))

    def segment(self, layout: Layout, camera: Camera, size: Size) -> Ints:
        geoms = self._arrange(layout, camera)
        pixels = self._pixels(self._draw(size, segment=True))
        codes = pixels[..., 0] | pixels[..., 1].astype(np.intp) << 8
        bodies: Ints = np.concatenate([[NOTHING], self._body_of[geoms]])[codes]
        return bodies

    def _arrange(self, layout: Layout, camera: Camera) -> Ints:
        """Fill the scene with the layout's parts, in its order, and return their geoms."""
        rank = np.full(self._bodies, -1)
        rank[layout.bodies] = np.arange(len(layout.bodies))
        rows = rank[self._body_of]
        geoms = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
        rows = rows[geoms]
        self._meshes.pose(geoms, layout.positions[rows], layout.rotations[rows])
        data = self._meshes.data
        positions = data.geom_xpos[geoms].astype(np.float32)
        rotations = data.geom_xmat[geoms].astype(np.float32).reshape(-1, 3, 3)
        for slot, index in enumerate(geoms.tolist()):
            geom = self._geoms[slot]
            geom.dataid, geom.pos, geom.mat = 2 * index, positions[slot], rotations[slot]
            geom.rgba, geom.emission, geom.specular, geom.matid = self._looks[index]
            geom.transparent = self._translucent[index]
        self._scene.ngeom = len(geoms)
        forward, _, up = rotation(camera.yaw, camera.pitch).T
        self._key_light.dir = rotation(camera.yaw) @ KEY_LIGHT_DIRECTION
        for eye in self._scene.camera:
            eye.pos, eye.forward, eye.up = camera[:3], forward, up
            eye.frustum_near, eye.frustum_far = NEAR, FAR
            eye.frustum_top = NEAR * math.tan(camera.fov / 2)
            eye.frustum_bottom = -eye.frustum_top
        return geoms

    def _draw(self, size: Size, segment: bool) -> Any:
        width, height = size
        if (self._context.offWidth, self._context.offHeight) != size:
            mujoco.mjr_resizeOffscreen(width, height, self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SEGMENT] = segment
        self._scene.flags[mujoco.mjtRndFlag.mjRND_IDCOLOR] = segment
        viewport = mujoco.MjrRect(0, 0, width, height)
        mujoco.mjr_render(viewport, self._scene, self._context)
        return viewport

    def _pixels(self, viewport: Any) -> NDArray[np.uint8]:
        pixels = np.empty((viewport.height, viewport.width, 3), dtype=np.uint8)
        mujoco.mjr_readPixels(pixels, None, viewport, self._context)
        return np.ascontiguousarray(pixels[::-1])
