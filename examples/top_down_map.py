"""An arm that draws a map from depth and poses: what it has seen from above, and where it acted.

execstate run --suite hard --cells 2 --arm nomem --arm examples/top_down_map.py:TopDownMap
"""

import numpy as np
from PIL import Image, ImageDraw

from execstate.memory import Chunk, Frame, Memory, Model, Part, Picture, Query

METRES, TILES, ZOOM = 24, 240, 5  # The map's side, its tiles a side, and pixels a tile.
HIGHEST = 1.5  # Metres. Above this, walls would only hide what stands against them.


class TopDownMap(Memory):
    needs = ("depth", "pose")

    centre: tuple[float, float] | None = None
    colours: np.ndarray = np.full((TILES, TILES, 3), 255, np.uint8)
    track: list[tuple[float, float]] = []
    stops: list[tuple[float, float, str]] = []

    def write(self, chunk: Chunk, model: Model) -> None:
        for frame in chunk.frames:
            pose = frame.pose
            self.centre = self.centre or (pose.x, pose.y)
            if self.track[-1:] != [(pose.x, pose.y)]:
                self.track.append((pose.x, pose.y))
                self.paint(frame)
        self.paint(chunk.frames[-1])
        self.stops.append((*self.track[-1], chunk.action_in_words or "a skill"))

    def paint(self, frame: Frame) -> None:
        pose, depth = frame.pose, frame.depth[::3, ::3]
        rows, columns = np.indices(depth.shape) * 3
        rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(pose.intrinsics).T
        points = np.dstack([rays * depth[..., None], np.ones_like(depth)]) @ pose.camera_to_world.T
        tiles = self.to_tiles(points[..., :2]).astype(int)
        # What is nearer than 0.6 m is the robot's own arm.
        kept = (depth > 0.6) & (points[..., 2] < HIGHEST) & ((tiles >= 0) & (tiles < TILES)).all(2)
        lowest_first = np.argsort(points[kept][:, 2], kind="stable")
        x, y = tiles[kept][lowest_first].T
        self.colours[y, x] = frame.image[::3, ::3][kept][lowest_first]

    def to_tiles(self, places) -> np.ndarray:
        return (np.subtract(places, self.centre) * (1, -1) / METRES + 0.5) * TILES

    def read(self, query: Query, model: Model) -> list[Part]:
        if not self.stops:
            return []
        image = Image.fromarray(self.colours).resize((TILES * ZOOM,) * 2, Image.Resampling.NEAREST)
        draw, lines = ImageDraw.Draw(image), []
        draw.line((self.to_tiles(self.track) * ZOOM).ravel().tolist(), "blue", 2)
        places = list(dict.fromkeys(stop[:2] for stop in self.stops))
        for number, place in enumerate(places, 1):
            at = (self.to_tiles(place) * ZOOM).tolist()
            draw.circle(at, 11, "red" if place == self.track[-1] else "black")
            draw.text(at, str(number), "white", anchor="mm", font_size=15)
        for *place, words in self.stops:
            lines.append(f"- at {places.index(tuple(place)) + 1}: {words}\n")
        y, x = np.nonzero((np.asarray(image) < 255).any(2))
        seen = image.crop((x.min(), y.min(), x.max() + 1, y.max() + 1))
        title = "A map from above, with the robot at the red stop:\n"
        return [title, Picture(seen, "a map"), "\nThe skills issued, by stop:\n", *lines]
