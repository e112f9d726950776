"""Before anything new is asked: take in the answers to what earlier starts have sent."""

from contextlib import closing
from pathlib import Path

from execstate.core.errors import UserError
from execstate.models import CallFailed, connect_batches
from execstate.runs.calls.answer_files import AnswerFiles
from execstate.runs.calls.batch_jobs import BatchJobs
from execstate.runs.folder.history import History
from execstate.runs.folder.journal import Journal
from execstate.runs.folder.manifest import Manifest
from execstate.runs.settings import EngineSettings


async def collect(
    run: Path, settings: EngineSettings, history: History, failures: dict[str, CallFailed]
) -> None:
    """Put them in the journal. The failed answers of ``--exchange`` are added to ``failures``."""
    with closing(Journal(run, settings)) as journal:
        if unaccepted := history.damage.keys() - history.accepted.keys():
            journal.note({"accepted": {text: history.damage[text] for text in unaccepted}})
        if folder := settings.exchange:
            if folder.is_file():
                raise UserError(f"{folder} is a file; --exchange names a folder")
            folder.mkdir(parents=True, exist_ok=True)
            failures |= AnswerFiles(folder, settings, journal, history).collect()
        for folder, is_half_price in _earlier_folders(run, settings).items():
            if history.pending:
                as_then = settings.model_copy(update={"batch": is_half_price})
                AnswerFiles(folder, as_then, journal, history).collect()
        await journal.commit()
        for job in history.batch_jobs.values():
            if job.shard == settings.shard:
                model = settings.for_role(job.role)
                api = connect_batches(model)
                try:
                    await BatchJobs(api, model, journal).collect(job)
                finally:
                    await api.close()


def _earlier_folders(run: Path, settings: EngineSettings) -> dict[Path, bool]:
    """The other folders that this run has written waves to, and whether with ``--batch``."""
    folders = {}
    for start in Manifest.read(run).invocations:
        if given := start.settings.get("exchange"):
            # Each run of a sweep has a folder of its own in the one that was given.
            for folder in (Path(given), Path(given, run.name)):
                folders[folder.resolve()] = bool(start.settings.get("batch"))
    current = settings.exchange and settings.exchange.resolve()
    return {
        folder: half for folder, half in folders.items() if folder.is_dir() and folder != current
    }
