"""The built-in model: a rule-based reader of the same requests that a hosted model gets.

It sees a request and nothing else, so it knows neither the arm nor the cell. It tells requests
apart by the reply they ask for. Its results follow from its rules and say nothing about VLMs.
"""

import random
from time import perf_counter

import orjson

from execstate.core.messages import Reply, Request
from execstate.models.builtin.policy import choose
from execstate.models.builtin.prompt import Prompt
from execstate.models.builtin.questions import locate
from execstate.models.builtin.writer import write

__all__ = ["answer"]


def answer(request: Request) -> Reply:
    started = perf_counter()
    prompt = Prompt(request.parts)
    wanted = request.schema["properties"]
    if "task_type" in wanted and prompt.section("plan"):
        fields = choose(prompt, random.Random(request.seed))
    elif "abstain" in wanted and prompt.section("request"):
        fields = locate(prompt, random.Random(request.seed))
    else:
        fields = write(prompt, wanted)
    text = orjson.dumps({name: fields[name] for name in wanted}).decode()
    return Reply(text, served_by="builtin", seconds=perf_counter() - started)
