"""Stand-ins for a model's judgement, for tests that need to dictate its replies."""

import json

from execstate.core.messages import Reply
from execstate.models import builtin


def text_of(request):
    return "".join(part if isinstance(part, str) else f"<{part.id}>" for part in request.parts)


def reply_for(action):
    return json.dumps({"reasoning": "", **action.model_dump(), "holding": None})


class ScriptedPolicy:
    """Gives the listed replies to policy requests, then `done`. `builtin` writes the memory."""

    def __init__(self, *replies):
        self.replies = [r if isinstance(r, str) else reply_for(r) for r in replies]
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        if request.purpose != "policy":
            return builtin.answer(request)
        return Reply(self.replies.pop(0) if self.replies else '{"task_type": "done"}', "scripted")

    def sent(self, purpose):
        return [request for request in self.requests if request.purpose == purpose]
