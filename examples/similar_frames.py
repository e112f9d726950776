"""An arm that retrieves frames by how like the current view they look, to DINOv2.

    pip install torch transformers
    execstate run --suite hard --model MODEL --arm examples/similar_frames.py:SimilarFrames

The first run downloads the weights of facebook/dinov2-small (88 MB) from Hugging Face.
"""

import numpy as np
from PIL import Image

from execstate.memory import Chunk, Frame, Memory, Model, Part, Query, option, resource

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


@resource
def encoder():
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)  # Each core has a worker of its own.
    network = AutoModel.from_pretrained("facebook/dinov2-small").eval().requires_grad_(False)
    return lambda batch: network(torch.from_numpy(batch)).pooler_output.numpy()


def embed(frame: Frame) -> np.ndarray:
    small = np.float32(Image.fromarray(frame.image).resize((224, 168))) / 255
    vector = encoder()(((small - MEAN) / DEVIATION).transpose(2, 0, 1)[None])[0]
    return vector / np.linalg.norm(vector)


class SimilarFrames(Memory):
    cap: int = option(3, ge=1)
    clips: list[tuple[Frame, ...]] = []
    keys: np.ndarray = np.zeros((0, 384), np.float16)

    def write(self, chunk: Chunk, model: Model) -> None:
        self.clips.append(chunk.frames)
        self.keys = np.vstack([self.keys, embed(chunk.frames[-1]).astype(np.float16)])

    def read(self, query: Query, model: Model) -> list[Part]:
        if not self.clips:
            return []
        # The last clip ends in the current view, so it is shown whatever its score.
        likeness = self.keys[:-1] @ embed(query.view)
        nearest = sorted(np.argsort(likeness, kind="stable")[-self.cap :])
        parts: list[Part] = []
        for index in nearest:
            parts += [
                "An earlier skill, of those most like this view: ",
                *self.clips[index],
                "\n",
            ]
        return [*parts, "The last skill: ", *self.clips[-1], "\n"]
