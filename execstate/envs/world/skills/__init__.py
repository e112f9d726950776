"""The skills, one to a file. A new one is listed here, and named in `TaskType`.

Then run ``execstate schema > docs/episode.schema.json``. To offer the skill to the policy, also
name it in ``agent/policy.py`` and in the prompts ``policy/system`` and ``shared/skills``.
"""

from execstate.envs.world.skills.base import Skill
from execstate.envs.world.skills.done import Done
from execstate.envs.world.skills.doors import Close, Open
from execstate.envs.world.skills.navigate import Navigate
from execstate.envs.world.skills.pick import Pick
from execstate.envs.world.skills.pick_and_place import PickAndPlace
from execstate.envs.world.skills.press import Press
from execstate.envs.world.skills.wait import Wait

__all__ = ["SKILLS", "Skill"]

SKILLS: dict[str, Skill] = {
    skill.name: skill()
    for skill in (Navigate, Pick, PickAndPlace, Open, Close, Press, Done, Wait, Skill)
}
"""Every skill, by its action's ``task_type``."""
