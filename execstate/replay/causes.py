"""Why a turn or an episode went wrong, each in a sentence."""

from collections.abc import Sequence

from execstate.audit.text import plural
from execstate.core.house import House
from execstate.core.record import FLOOR, Episode, State, Turn
from execstate.replay.lines import StoredCall, TraceTurn


def why_failed(turn: Turn, before: State, line: TraceTurn | None, house: House | None) -> str:
    """Empty for a turn that worked. Without a house, only what the states show is said."""
    if turn.action.task_type == "invalid":
        causes = _unusable(line.calls, "policy") if line else ""
        return f"No reply of the policy could be used, so the turn was lost{causes}."
    if turn.ok or turn.action.task_type == "done":
        return ""
    if line and line.slipped:
        return "The skill could have worked, but slipped by chance."
    if obstacle := _obstacle(turn, before, house):
        return f"It failed: {obstacle}."
    return "It failed, and the record does not say why."


def why_unwritten(line: TraceTurn) -> str:
    """Empty unless the writer's last reply could not be used."""
    writes = [call for call in line.calls if call.request.purpose == "write"]
    if not (writes and writes[-1].unusable):
        return ""
    return f"The memory's writer gave no usable reply{_unusable(writes, 'write')}."


def why_stopped(episode: Episode) -> str:
    """Empty for an episode that was ended by the policy, or by reaching the goal."""
    turns = len(episode.turns)
    match episode.end:
        case "error":
            cause = (episode.error or "the record gives no cause").rstrip(".")
            return f"An error stopped it before turn {turns}: {cause}. It counts in no metric."
        case "budget":
            return f"It used up its {plural(turns, 'turn')} without saying done."
        case "guard":
            action = episode.turns[-1].action if turns else "an action"
            return f"The guard stopped it, as it kept repeating {action} to no effect."
    return ""


def _unusable(calls: Sequence[StoredCall], purpose: str) -> str:
    causes = [c.unusable.rstrip(".") for c in calls if c.request.purpose == purpose and c.unusable]
    return ": " + "; then ".join(dict.fromkeys(causes)) if causes else ""


def _obstacle(turn: Turn, before: State, house: House | None) -> str | None:
    skill, item, target = turn.action.key
    place = before.on.get(item or "")
    stands = f"the robot stood at {before.at or 'no fixture'}"

    def role(name: str | None) -> str | None:
        return house.fixture_by_id[name].role if house and name and name in house.sites else None

    def is_shut(name: str | None) -> bool:
        return role(name) == "container" and name not in before.open

    if house and target and target not in house.sites:
        return f"the robot cannot drive to {target}"
    match skill:
        case "pick" if before.held:
            fell = turn.state.on.get(before.held) == FLOOR
            return f"the hand already held {before.held}" + ", which fell to the floor" * fell
        case "pick" if place == FLOOR and house:
            return f"{item} lay on the floor out of reach"
        case "pick" if place not in (None, FLOOR, before.at):
            return f"{item} was at {place}, and {stands}"
        case "pick" if is_shut(place):
            return f"{item} was shut inside {place}"
        case "pick_and_place" if before.held != item:
            return f"the hand held {before.held or 'nothing'}, not {item}"
        case "pick_and_place" if is_shut(target):
            return f"{target} was shut"
        case "pick_and_place" if role(target) == "appliance":
            return f"nothing can be put on {target}"
        case "open" | "close" | "press" if before.at != target:
            return f"{stands}, not at {target}"
        case "open" | "close" if role(target) not in (None, "container"):
            return f"{target} does not open or close"
        case "open" | "close" if (target in before.open) == (skill == "open"):
            return f"{target} was already {'open' if skill == 'open' else 'shut'}"
        case "press" if role(target) not in (None, "appliance"):
            return f"{target} has nothing to press"
    return None
