"""The groups and examples that `--help` shows. What most people need comes first."""

from typing import NamedTuple

from execstate.core.settings import flag
from execstate.mechanisms.registry import DIALS

COMMAND_GROUPS = {
    "Run an experiment": ("probe", "run", "sweep", "fork", "recall"),
    "Check before you pay": ("doctor", "check-arm", "suite", "power"),
    "Read the results": ("table", "replay", "evidence", "cost"),
    "Write figures and data": ("sheet", "clip", "export", "prompts"),
    "Work with other simulators": ("import", "habitat", "schema"),
}

EXAMPLES = {
    "probe": (
        "probe --suite deep --cells 1 --out runs/probe",
        "probe --suite deep --model gemini/gemini-3.6-flash --dry-run",
        "probe --from reference --model builtin --out runs/mine",
        "probe runs/mine --beside reference --out paper",
    ),
    "run": (
        "run --suite hard --cells 8 --out runs/first",
        "run --suite hard --arm nomem --arm my_file.py:MyMemory",
        "run --suite hard --model gemini/gemini-3.6-flash --max-cost 5",
    ),
    "sweep": ("sweep slip --suite hard --cells 5", "sweep budget --suite deep --at 0.25 --at 1"),
    "fork": (
        "fork runs/first --arm mem --failure missed",
        "fork runs/first --failure B2 --first-error --to-end",
    ),
    "recall": ("recall --episodes 10 --out runs/read", "recall runs/read --misses --arm mem"),
    "doctor": ("doctor --model gemini/gemini-3.6-flash",),
    "check-arm": ("check-arm my_file.py:MyMemory",),
    "suite": ("suite --suite deep --cells 2", "suite --out mine", "suite --check mine"),
    "power": ("power runs/pilot --metric B2 --difference 0.1",),
    "table": ("table runs/first --out paper", "table runs/small runs/large --across model"),
    "replay": (
        "replay runs/first",
        "replay runs/first --cell hard-find-000 --arm mem",
        "replay reference --verify",
    ),
    "evidence": ("evidence runs/first --metric B2 --arm mem",),
    "cost": ("cost runs/first",),
    "sheet": ("sheet runs/first --arm mem --out examples",),
    "clip": ("clip run --cell hard-find-000 --arm mem --out a.gif",),
    "export": ("export runs/first --turns turns.csv", "export runs/first > episodes.jsonl"),
    "prompts": ("prompts my-prompts",),
    "import alfworld": ("import alfworld react.log > episodes.jsonl",),
    "import embodiedbench": ("import embodiedbench running > episodes.jsonl",),
    "habitat export-scenes": ("habitat export-scenes --cells 2 --out scenes",),
    "habitat export-episodes": ("habitat export-episodes --cells 2 --out data",),
    "habitat import-episodes": ("habitat import-episodes val.json.gz --out my",),
    "schema": ("schema > episode.schema.json",),
}


class OptionGroup(NamedTuple):
    """A heading in a command's help. An option stands in the first group that names it."""

    title: str
    flags: str
    note: str = ""


_WHAT = OptionGroup(
    "What to run",
    "--suite --family --cells --episodes --arm --at --seed --suite-seed --houses --from --out",
    "A cell is one task in one house. An arm is one memory design. Every arm plays every cell.",
)
_MODEL = OptionGroup(
    "The model",
    "--model --thinking --media-resolution --temperature --max-output-tokens --base-url "
    "--original-base-url --api-key-env --writer-model",
)
_MONEY = OptionGroup(
    "Money",
    "--dry-run --max-cost --batch --input-price --output-price --cached-price --share-replies "
    "--max-unusable",
)
_REPORT = OptionGroup(
    "The report",
    "--beside --baseline --metric --full --json --misses --show --label --title --counts --width",
)
_OWN = OptionGroup("Your own code", "--policy --wrapper --mechanism --prompts --redo")
_DEEP_DIALS = OptionGroup(
    "Dials of the deep suite",
    " ".join(flag(dial.name) for dial in DIALS.values() if dial.suites == ("deep",)),
    "A cue shows a fact, and a question asks for it later. A chunk is the four frames of one turn.",
)
_DIALS = OptionGroup(
    "Dials of the hard, long and deep suites",
    " ".join(map(flag, DIALS)),
    "Each sets a mechanism: an event that hides progress from the robot. The dial "
    "named --repeats is one of them, and is not a number of tries.",
)
_CONDITIONS = OptionGroup(
    "Conditions that all arms share",
    "--observe --slip --miss --feedback --ask-holding --writer-goal --writer-action --image-width "
    "--image-height --sim",
)
_WRITER = OptionGroup(
    "More options for --writer-model",
    "--writer-thinking --writer-base-url --writer-api-key-env --writer-input-price "
    "--writer-output-price --writer-live",
)
_WAVES = OptionGroup(
    "Asking in waves",
    "--exchange --exchange-wait --live-below --batch-wait --wave-size",
    "A wave is all the requests that the episodes wait for, sent together. A live call is "
    "sent alone.",
)
_MACHINES = OptionGroup(
    "Speed and faults",
    "--concurrency --requests-per-minute --timeout --retries --workers --shard --ray --accept-loss",
)
_GENERAL = OptionGroup("General", "--config --help")

_ENGINE = (_WRITER, _WAVES, _MACHINES, _GENERAL)
_PROBE = OptionGroup("Which decisions to ask", "--sample --all-decisions --retained")
_RUNNING = (
    _WHAT,
    _MODEL,
    _MONEY,
    _PROBE,
    _REPORT,
    _OWN,
    _DEEP_DIALS,
    _DIALS,
    _CONDITIONS,
    *_ENGINE,
)
_WHICH_EPISODES = OptionGroup(
    "Which episodes count", "--arm --family --model --common --multi --manip2 --rename --pool"
)
_INSERTIONS = OptionGroup("How steps are compared with the plan", "--strict --immediate-free")

OPTION_GROUPS = {
    **dict.fromkeys(("run", "probe", "sweep", "recall"), _RUNNING),
    "fork": (
        OptionGroup(
            "Which turns to fork",
            "--failure --arm --family --cell --seed --turn --first-error --limit --limit-seed "
            "--out",
        ),
        OptionGroup(
            "What to change",
            "--blank --truth --told --replace --edit --show-memory --option --to-end --repeats",
            "Each change is tried alone, beside a control that changes nothing.",
        ),
        _MODEL,
        _MONEY,
        _REPORT,
        *_ENGINE,
    ),
    "doctor": (
        OptionGroup("What to check", "--model --images --batch --batch-wait --json"),
        _MODEL._replace(flags=f"{_MODEL.flags} --timeout"),
        _MONEY,
        _GENERAL,
    ),
    "suite": (
        OptionGroup("Which cells", "--suite --family --cells --suite-seed --houses --mechanism"),
        OptionGroup("What to do with them", "--out --check --ids --certificate"),
        _DEEP_DIALS,
        _DIALS,
        _GENERAL,
    ),
    "table": (
        OptionGroup("What to show", "--out --full --json --layout --metric --tokens"),
        _WHICH_EPISODES,
        OptionGroup("What to compare with", "--baseline --across --reference"),
        OptionGroup("How it looks", "--label --title --columns --rows --counts --width"),
        _INSERTIONS,
        _GENERAL,
    ),
    "evidence": (
        OptionGroup("What to list", "--metric --eligible --json"),
        _WHICH_EPISODES,
        _INSERTIONS,
        _GENERAL,
    ),
    "power": (
        OptionGroup(
            "What to detect",
            "--metric --difference --baseline --power --alpha --cost-per-episode --json",
        ),
        _WHICH_EPISODES,
        _INSERTIONS,
        _GENERAL,
    ),
    "replay": (
        OptionGroup("Which episodes", "--arm --family --cell --seed --model"),
        OptionGroup("In the browser", "--port --browser --metric"),
        OptionGroup("In the terminal, with --cell and --arm", "--turn --requests"),
        OptionGroup("Checking a folder", "--verify --run-code"),
        OptionGroup("A copy that works offline", "--html --failures --pixels"),
        _GENERAL,
    ),
}
