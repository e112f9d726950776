"""An experiment of your own, which gets resuming, the cap, batches and clusters from the engine.

It asks a local model where two things usually are. `estimate(work, settings)` is its dry run, and
the docstrings of `Job`, `JobGroup` and `Work` have the rules.
"""

from dataclasses import dataclass

from execstate.core.conditions import Conditions
from execstate.core.messages import ProviderFault, Request
from execstate.core.store import Trace, trace_name
from execstate.runs import EngineSettings, JobGroup, Work, execute

SCHEMA = {"type": "object", "properties": {"room": {"type": "string"}}, "required": ["room"]}


@dataclass(frozen=True)
class Guess:
    thing: str
    label = "prior"
    max_calls = 1

    @property
    def name(self):
        return trace_name(self.thing, self.label, 0)

    def run(self, ask):
        request = Request("read", "Name a room.", (f"Where is the {self.thing}?",), SCHEMA, seed=0)
        try:
            return Trace({"arm": self.label, "reply": ask(request).text}, {}, [])
        except ProviderFault as fault:
            return Trace({"arm": self.label, "end": "error", "error": str(fault)}, {}, [])

    def in_captions(self):
        return self


groups = [JobGroup(thing, [Guess(thing)]) for thing in ("mug", "towel")]
settings = EngineSettings.load(model="openai/local", base_url="http://localhost:8000/v1")
outcome = execute(Work("guess", groups, Conditions()), settings)
