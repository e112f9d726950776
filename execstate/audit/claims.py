"""Whether the policy claimed to be holding something."""

from execstate.record import Action


def claims_holding(action: Action) -> bool:
    if action.states_holding:
        return action.holding is not None
    return "am holding" in (action.reasoning or "")
