"""Stepping through an episode in the terminal."""

import sys
from collections.abc import Iterator, Sequence

import typer
from rich.console import Console, Group, RenderableType
from rich.segment import Segments
from rich.table import Table
from rich.text import Text

from execstate.audit.text import arm_label, plural, printable
from execstate.core.errors import UserError
from execstate.replay.lines import Call, Part
from execstate.replay.source import PathLike, Selection, Source
from execstate.replay.story import Moment, Story, describe_unit, tell, unit_status

_PIPED_WIDTH = 100
_KIND_STYLES = {"false_belief": "bold red", "forgetting": "bold yellow", "departure": ""}
_HELP = "←/→ turn  ↑/↓ scroll  f next failure  r requests  q quit"
# Each key as Unix terminals send it in both cursor modes, then as Windows does.
_KEYS = {
    "next": ("\x1b[C", "\x1bOC", "\xe0M", "n", "l", " ", "\r", "\n"),
    "previous": ("\x1b[D", "\x1bOD", "\xe0K", "p", "h"),
    "down": ("\x1b[B", "\x1bOB", "\xe0P", "j"),
    "up": ("\x1b[A", "\x1bOA", "\xe0H", "k"),
    "first": ("\x1b[H", "\x1bOH", "\xe0G", "g"),
    "last": ("\x1b[F", "\x1bOF", "\xe0O", "G"),
    "failure": ("f",),
    "requests": ("r",),
    "quit": ("q",),
}


def step_through(
    run: PathLike, selection: Selection, *, turn: int | None = None, requests: bool = False
) -> None:
    """Step by key press on a terminal. Elsewhere print every turn, or only ``turn``."""
    source = Source(run)
    story = tell(source, source.select_one(selection).key)
    count = len(story.moments)
    if turn is not None and not 0 <= turn < count:
        turns = f"its turns are 0 to {count - 1}" if count else "it has no turns"
        raise UserError(f"the episode has no turn {turn}: {turns}")
    if count and sys.stdin.isatty() and sys.stdout.isatty():
        _interact(story, turn or 0, requests)
        return
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    moments = story.moments if turn is None else [story.moments[turn]]
    plan = [(f"{n}.", _plain(str(step))) for n, step in enumerate(story.episode.plan, 1)]
    blocks: list[RenderableType] = [_heading(story), _rows([("plan", _rows(plan))])]
    for moment in moments:
        blocks += [Text(), _turn(story, moment, requests)]
    for line in console.render_lines(Group(*blocks, Text(), _ending(story)), pad=False):
        text = Text.assemble(*((piece.text, piece.style or "") for piece in line))
        text.rstrip()
        console.print(text, soft_wrap=True)


def _interact(story: Story, at: int, requests: bool) -> None:
    console = Console()
    last, scroll = len(story.moments) - 1, 0
    failures = [moment.number for moment in story.moments if moment.failures]
    with console.screen() as screen:
        while True:
            moment = story.moments[at]
            page = Group(_heading(story), _strip(story, at), Text(), _turn(story, moment, requests))
            lines = console.render_lines(page, new_lines=True)
            room = max(1, console.height - 1)
            scroll = max(0, min(scroll, len(lines) - room))
            shown = [piece for line in lines[scroll : scroll + room] for piece in line]
            padding = [Text()] * (room - len(lines))
            more = "  (more below)" if scroll + room < len(lines) else ""
            footer = Text(_HELP + more, "reverse", no_wrap=True)
            screen.update(Group(Segments(shown), *padding, footer))
            for command in _read_commands():
                was = at
                match command:
                    case "quit":
                        return
                    case "next" | "previous":
                        at = max(0, min(last, at + (1 if command == "next" else -1)))
                    case "first" | "last":
                        at = 0 if command == "first" else last
                    case "failure" if failures:
                        at = next((turn for turn in failures if turn > at), failures[0])
                    case "down" | "up":
                        scroll += 3 if command == "down" else -3
                    case "requests":
                        requests = not requests
                scroll = scroll if at == was else 0


def _read_commands() -> Iterator[str]:
    """A key that is held down arrives several at a time."""
    try:
        typed = typer.getchar()
    except (KeyboardInterrupt, EOFError):
        typed = ""
    if not typed:
        yield "quit"
    while typed:
        matches = ((k, name) for name, keys in _KEYS.items() for k in keys if typed.startswith(k))
        key, command = next(matches, (typed[0], ""))
        typed = typed[len(key) :]
        yield command


def _plain(text: str, style: str = "") -> Text:
    """Line breaks are kept. Any other control character is spelled out."""
    return Text("\n".join(map(printable, text.split("\n"))), style)


def _rows(rows: Sequence[tuple[str, RenderableType]]) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(style="dim", justify="right", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, content in rows:
        grid.add_row(Text(printable(label)), content)
    return grid


def _heading(story: Story) -> Text:
    e = story.episode
    names = f"{e.cell} ({e.family}), {arm_label(e.arm)}, seed {e.seed}, model {e.model}"
    heading = Text.assemble((printable(names), "bold"), f": {story.ending_label}")
    details = [str(detail) for detail in (e.instruction, story.fork) if detail]
    return Text("\n").join([heading, *map(_plain, details)])


def _ending(story: Story) -> Text:
    turns = plural(len(story.moments), "turn")
    return _plain(f"Ended after {turns}: {story.ending_label}. {story.ending_cause}", "bold")


def _strip(story: Story, at: int) -> Text:
    strip = Text()
    for moment in story.moments:
        failure = moment.failures[0] if moment.failures else None
        label = f"{moment.number}:{failure.key}" if failure else str(moment.number)
        style = _KIND_STYLES[failure.kind] if failure else "" if moment.ok else "dim"
        strip.append(label, f"{style} reverse" if moment.number == at else style).append(" ")
    return strip


def _turn(story: Story, moment: Moment, requests: bool) -> Group:
    title = Text(f"turn {moment.number}: {printable(str(moment.action))} ", "bold")
    title.append(moment.outcome, "green" if moment.ok else "yellow")
    if story.fork and story.fork.turn == moment.number:
        title.append(" (the forked turn)", "magenta")
    hand = printable(f"believed {moment.hand.believed}, truly {moment.hand.true}")
    rows: list[tuple[str, RenderableType]] = [
        ("mark", Text(f"{mark.label}. {mark.meaning}", _KIND_STYLES[mark.kind]))
        for mark in moment.marks
    ]
    if moment.cause:
        rows.append(("cause", _plain(moment.cause)))
    if moment.action.reasoning:
        rows.append(("reasoning", _plain(moment.action.reasoning)))
    rows.append(("hand", Text(hand, "bold red" if moment.hand.mistaken else "")))
    rows += [("progress", _progress(story, moment))]
    if moment.view:
        rows.append(("view", _plain(moment.view.caption)))
    if moment.memory:
        memory = Text()
        for part, is_new in moment.memory.pieces:
            memory += _plain(_text([part]), "green" if is_new else "")
        memory.rstrip()
        rows.append(("memory", memory or Text("empty", "dim")))
        if dropped := [_text([part]).strip() for part in moment.memory.dropped]:
            rows.append(("dropped", _plain("\n".join(dropped), "dim")))
    if line := moment.line:
        rows += [("repaired", _plain("{field}: {from} → {to}".format(**r))) for r in line.repairs]
        rows += [(f"{shot.time:.1f} s", _plain(shot.caption)) for shot in line.frames]
        rows += [row for call in line.calls if requests for row in _call(call)]
    return Group(title, _rows([(label.rjust(10), content) for label, content in rows]))


def _progress(story: Story, moment: Moment) -> Text:
    plan = story.episode.plan
    due = next((i for i, turn in enumerate(moment.worked_at) if turn is None), None)
    worked = len(plan) - moment.worked_at.count(None)
    lines = [f"{worked} of {plural(len(plan), 'step')} worked"]
    if due is not None:
        lines[0] += f"; the first still open is {due + 1}. {plan[due]}"
    for unit, reached in zip(story.episode.units, moment.reached, strict=True):
        status = unit_status(unit, moment.after, reached)
        lines.append(f"[{'x' if reached else ' '}] {describe_unit(unit)}")
        lines[-1] += f" ({status})" if status else ""
    return Text("\n".join(map(printable, lines)))


def _call(call: Call) -> Iterator[tuple[str, Text]]:
    if call.request.purpose == "write":
        yield "", Text("This call wrote the previous turn's frames to memory.", "bold")
    yield "system", _plain(call.request.system.rstrip(), "dim")
    yield call.request.purpose, _plain(_text(call.request.parts).rstrip())
    yield "reply", _plain(call.reply.text, "cyan")
    if call.unusable:
        yield "unusable", _plain(call.unusable, "yellow")


def _text(parts: Sequence[Part]) -> str:
    return "".join(part if isinstance(part, str) else f"<image {part.image}>" for part in parts)
