"""What clips and sheets share: episodes that have passed verification, and their frames."""

import io
from collections.abc import Sequence

from PIL import Image

from execstate.audit.text import arm_label
from execstate.core.errors import UserError
from execstate.replay.lines import StoredShot
from execstate.replay.pictures import rendered_jpeg, stored_jpeg
from execstate.replay.source import Listed, Source
from execstate.replay.story import Story, tell
from execstate.replay.verification import verify_episodes

COLOURS = {"false_belief": "#c0312b", "forgetting": "#a05c00", "departure": "#666666"}


def verified_stories(source: Source, episodes: Sequence[Listed]) -> list[Story]:
    verify_episodes(source, episodes).raise_if_different()
    stories = [tell(source, episode.key) for episode in episodes]
    for episode, story in zip(episodes, stories, strict=True):
        if not story.moments:
            raise UserError(f"{episode} has no turns to show")
    return stories


def picture(source: Source, story: Story, shot: StoredShot | None) -> Image.Image:
    assert source.run and story.house and shot
    stored = stored_jpeg(source.run, shot.id, story.fork)
    jpeg = stored or rendered_jpeg(source.run, story.house, shot)
    return Image.open(io.BytesIO(jpeg)).convert("RGB")


def title(story: Story) -> str:
    e = story.episode
    return f"{e.cell}, {arm_label(e.arm)}: {story.ending_label}"


def provenance(source: Source, story: Story) -> str:
    """Name the model, and say whether it saw these very pictures."""
    assert source.run
    e = story.episode
    model = "builtin, a rule-based reader and no VLM" if e.model == "builtin" else e.model
    if source.run.conditions.observe == "captions":
        frames = "Frames are re-rendered from state; the model read captions."
    else:
        frames = "Frames are those that the model was shown, and otherwise re-rendered from state."
    return f"Model: {model}. Seed {e.seed}. {frames}"
