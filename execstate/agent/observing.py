"""Reading an observation that a user's wrappers may have changed."""

from typing import Any

import numpy as np

from execstate.core.errors import UserError
from execstate.envs.environment import FRAMES, HouseEnv, Observation
from execstate.envs.simulation import Shot


def observed_shots(observation: Observation, env: HouseEnv) -> tuple[tuple[Shot, ...], Shot]:
    """The chunk's frames and the current view. One that was left alone keeps its id."""
    if not env.shown:
        return observation["frames"], observation["view"]
    try:
        frames, view = list(observation["frames"]), observation["view"]
    except (KeyError, TypeError, IndexError):
        raise UserError("a wrapper must keep the observation's `frames` and `view`") from None
    if len(frames) != FRAMES:
        raise UserError(f"a wrapper must keep {FRAMES} frames in a chunk, not {len(frames)}")
    shots = tuple(_shot(frame, *own) for frame, own in zip(frames, env.shown, strict=True))
    return shots, _shot(view, *env.shown[-1])


def _shot(frame: Any, shot: Shot, original: Any) -> Shot:
    if isinstance(original, str):
        if not isinstance(frame, str):
            raise UserError(f"a wrapper must give a caption as text, not {type(frame).__name__}")
    elif getattr(frame, "dtype", None) != np.uint8 or frame.shape[2:] != (3,):
        raise UserError("a wrapper must give a picture as a uint8 array, height × width × 3")
    return shot if np.array_equal(frame, original) else shot.changed_to(frame)
