"""The sizes of a planned study, as a table."""

from collections.abc import Mapping, Sequence

from execstate.audit.power import StudySize
from execstate.audit.table import POOLED, Table
from execstate.audit.text import DASH
from execstate.report.tables import TextTable
from execstate.report.terminal import print_report


def print_study(pilot: Table, sizes: Sequence[StudySize]) -> None:
    """Print what `execstate.audit.plan_study` found."""
    captions = {model: " ".join(pilot.caption(model, tests=False)) for model in pilot.models}
    labels = {arm: pilot.label(arm) for arm in pilot.arms}
    print_sizes(sizes, labels, pilot.baseline or "", captions)


def print_sizes(
    sizes: Sequence[StudySize],
    labels: Mapping[str, str],
    baseline: str,
    captions: Mapping[str, str],
) -> None:
    """``labels`` is by arm, and ``captions`` by model."""
    asked = sizes[0]
    scope = "in all" if {size.family for size in sizes} == {POOLED} else "per family"
    question = (
        f"Cells {scope} to detect a difference of {asked.difference:g} in {asked.metric} "
        f"from {labels[baseline]}, with power {asked.power:g} at level "
        f"{asked.alpha:g}, one seed each"
    )
    for model in dict.fromkeys(size.model for size in sizes):
        own = [size for size in sizes if size.model == model]
        notes = {note: i for i, note in enumerate(sorted({s.note for s in own} - {""}), start=1)}
        rows = [
            [
                size.family,
                labels[size.arm],
                *(
                    DASH if count is None else f"{count:,}"
                    for count in (size.pilot_cells, size.cells, size.cells_cautious, size.calls)
                ),
                f"{DASH} ({notes[size.note]})" if size.cost is None else f"${size.cost:,.2f}",
            ]
            for size in own
        ]
        headings = "Family", "Arm", "Pilot", "Cells", "Cautious", "Calls", "Cost"
        legend = "Calls and cost cover the arm and the baseline. Cautious allows for a lucky pilot."
        table = TextTable(headings, rows, question, f"{legend} {captions[model]}", names=2)
        print_report([table, *(f"({number}) {note}" for note, number in notes.items())])
