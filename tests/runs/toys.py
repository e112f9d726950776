"""Jobs with no simulator in them, for testing the engine quickly."""

import json
import os
import signal
from dataclasses import dataclass, replace
from pathlib import Path

from execstate.core import store
from execstate.core.conditions import Conditions
from execstate.core.messages import Image, ProviderFault, Request
from execstate.core.seeding import chance
from execstate.runs import EngineSettings, JobGroup, Work, execute

SCHEMA = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}


@dataclass(frozen=True)
class Chat:
    """Each request holds the last reply, so one wrong reply changes all that follows."""

    cell: str
    label: str
    max_calls: int = 4

    @property
    def name(self):
        return store.trace_name(self.cell, self.label, 0)

    def in_captions(self):
        return self

    def request(self, turn, said):
        frame = Image(f"{self.cell}-{turn}", lambda: f"pixels {self.cell} {turn}".encode())
        seed = int(chance(self.name, turn) * 2**31)
        return Request(
            "policy", "rules", (f"{self.cell} {self.label} {said[-1:]}", frame), SCHEMA, seed
        )

    def run(self, ask):
        said = []
        record = {"cell": self.cell, "arm": self.label, "said": said, "end": "done"}
        try:
            for turn in range(self.max_calls):
                said.append(ask(self.request(turn, said)).text)
        except ProviderFault as fault:
            record |= {"end": "error", "error": str(fault)}
        return store.Trace(record, {"pid": os.getpid()}, [])


class Parrot(Chat):
    """Every request of every job is the same, down to the seed."""

    def request(self, turn, said):
        return Request("policy", "rules", ("again",), SCHEMA, 0)


class Twin(Chat):
    """A cell's arms make the same first two requests."""

    def request(self, turn, said):
        return Chat.request(replace(self, label="any") if turn < 2 else self, turn, said)


@dataclass(frozen=True)
class Quitter(Chat):
    """It stops after ``usual`` calls, unless the model says "more"."""

    usual: int = 4

    def run(self, ask):
        said = []
        while len(said) < self.max_calls and (len(said) < self.usual or "more" in said[-1]):
            said.append(ask(self.request(len(said), said)).text)
        return store.Trace({"cell": self.cell, "arm": self.label, "end": "done"}, {}, [])


class Wordy(Chat):
    """A cell's requests begin with the same words, enough of them for a provider's cache."""

    def request(self, turn, said):
        request, start = super().request(turn, said), f"{self.cell} word " * 1000
        return replace(request, parts=(start + request.parts[0],), prefix=len(start))


@dataclass(frozen=True)
class Fragile(Chat):
    """Before its third call it does some harm, for as long as the file ``trigger`` exists."""

    trigger: str = ""
    harm: str = "raise"

    def request(self, turn, said):
        if turn == 2 and Path(self.trigger).exists():
            if self.harm == "raise":
                raise KeyError("no such shelf")
            if self.harm == "die once":
                Path(self.trigger).unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().request(turn, said)


def echo(call):
    return json.dumps({"word": f"after {call.text[-30:]}"})


def toy_work(cells=3, arms=("a", "b"), job=Chat, **fields):
    batches = [
        JobGroup(f"c{cell}", [job(f"c{cell}", arm, **fields) for arm in arms])
        for cell in range(cells)
    ]
    return Work("toy", batches, Conditions())


def toy_run(server, out, work=None, **settings):
    usual = {"model": "openai/toy", "base_url": server.url(), "workers": 1, "out": out}
    return execute(work or toy_work(), EngineSettings.load(**usual | settings))


def calls_used(run):
    """How many different replies the run's episodes hold."""
    traces = map(store.read_trace, store.trace_paths(run))
    return len(
        {str(call["request"]) for trace in traces for turn in trace.turns for call in turn["calls"]}
    )


def records(run):
    return [store.read_lines(path, 1)[0] for path in store.trace_paths(run)]


OWN_ARM = """
import os
from pathlib import Path

from execstate.memory import Memory


class Count(Memory):
    chunks: int = 0

    def write(self, chunk, model):
        self.chunks += 1
        {on_write}

    def read(self, query, model):
        return [f"Skills so far: {{self.chunks}}."]
"""

PRELOADED = [
    "tests.runs.bytecode",
    *("execstate.experiments.episodes", "execstate.envs.simulation", "execstate.runs.engine"),
    *("execstate.envs.backends.mujoco", "execstate.models.providers.direct"),
    *("openai.resources.chat", "anthropic", "google.genai", "genai_prices.data"),
    *("execstate.experiments.probe.experiment", "execstate.models.builtin", "tests.runs.warm"),
]
"""For the fork server, of which a test process has one. Forking it keeps many starts cheap."""
