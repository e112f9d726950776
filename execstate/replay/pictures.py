"""A frame's pixels: the JPEG that the model saw if the run kept one, else a new rendering."""

from functools import cache

from execstate.core.conditions import Conditions
from execstate.core.errors import UserError
from execstate.core.house import House
from execstate.replay.lines import StoredShot
from execstate.runs.stored import StoredRun

_JPEG_START = b"\xff\xd8\xff"


def stored_jpeg(run: StoredRun, frame: str) -> bytes | None:
    data = run.frame(frame)
    return data if data and data.startswith(_JPEG_START) else None


def rendered_jpeg(
    run: StoredRun, house: House, shot: StoredShot, width: int | None = None
) -> bytes:
    """Render at the run's own size, or scaled to ``width``. Keep all calls on one thread."""
    from execstate.envs import View, stage_for

    conditions = run.conditions
    if fault := rendering_fault(conditions):
        raise UserError(fault)
    try:
        view = View.from_json(shot.view)
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{run.folder}: the stored poses of frame {shot.id} are damaged") from error
    width = width or conditions.image_width
    height = round(width * conditions.image_height / conditions.image_width)
    return stage_for(house, conditions.sim).jpeg(view, (width, height))


def best_jpeg(run: StoredRun, house: House, shot: StoredShot, width: int | None = None) -> bytes:
    return stored_jpeg(run, shot.id) or rendered_jpeg(run, house, shot, width)


@cache
def rendering_fault(conditions: Conditions) -> str | None:
    """Why frames cannot be rendered here, if they cannot."""
    from execstate.envs.backends import require_backend

    try:
        require_backend(conditions.model_copy(update={"observe": "pixels"}))
    except UserError as error:
        return str(error).replace(", or use --observe captions", "")
    return None
