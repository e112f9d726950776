"""The questions about a recording. One is asked only if the frames settle its answer."""

from collections import Counter

from execstate.core.seeding import keyed_random
from execstate.experiments.recall.recording import Recording
from execstate.experiments.recall.results import MOVED, Answer, Kind, Question

_REQUESTS = {
    "navigate": ("Go to {}.", "Take me to {}.", "Drive over to {}."),
    "pick": ("Pick up {}.", "Fetch {}.", "Please grab {}."),
}
# The wording is the same for all that were moved, so it does not tell how often one was.
_MOVED = ("the {} you moved earlier", "the {} you carried earlier", "the {} that you moved")
_MOST = {"seen": 1, "never_seen": 2}


def questions_about(recording: Recording) -> list[Question]:
    cell, world = recording.script.cell, recording.simulation.world
    random = keyed_random("questions", recording.script.seed, cell.id, cell.house)
    items, on = world.house.object_by_id, world.state.on
    moves: Counter[str] = Counter()
    put_down: dict[str, int] = {}
    last_seen: dict[str, int] = {}
    seen_close: set[str] = set()
    for chunk, step in enumerate(recording.steps, 1):
        verb, item, _ = step.outcome.action.key
        if verb == "pick_and_place" and step.outcome.ok and item:
            moves[item] += 1
            put_down[item] = chunk
        for shot in step.shots:
            there = [name for name, at in recording.places[shot.id].items() if at == on[name]]
            last_seen |= dict.fromkeys(there, chunk)
            seen_close.update(name for name in there if shot.view.at == on[name])

    namesakes = Counter(items[name].kind for name in cell.objects)
    topics: list[tuple[str, Kind]] = []
    for name, count in moves.items():
        if name in seen_close and name not in recording.finally_in_view:
            once: Kind = "lookalike" if namesakes[items[name].kind] > 1 else "moved"
            topics.append((name, "moved_twice" if count > 1 else once))
    still = [name for name in cell.objects if name not in {*moves, *recording.finally_in_view}]
    visited = {turn.state.at for turn in world.turns}
    unmoved: dict[Kind, list[str]] = {
        "seen": [n for n in still if n in seen_close],
        "never_seen": [
            n for n in still if n not in recording.ever_in_view and on[n] not in visited
        ],
    }
    for kind, names in unmoved.items():
        topics += [(name, kind) for name in random.sample(names, min(len(names), _MOST[kind]))]
    random.shuffle(topics)

    questions = []
    for number, (name, kind) in enumerate(topics, 1):
        task, known = random.choice(list(_REQUESTS)), kind != "never_seen"
        phrase = f"the {items[name].description}"
        if kind in MOVED:
            phrase = random.choice(_MOVED).format(items[name].kind)
        expected = Answer(
            task_type=task,
            object_id=name,
            room_id=world.house.fixture_by_id[on[name]].room if known else None,
            surface_id=on[name] if known else None,
            abstain=not known,
        )
        text = random.choice(_REQUESTS[task]).format(phrase)
        age = len(recording.steps) - (last_seen | put_down)[name] if known else None
        questions.append(
            Question(id=f"{cell.id}/{number}", kind=kind, text=text, expected=expected, age=age)
        )
    return questions
