from contextlib import contextmanager

from execstate.core import store

MARKUP = (
    "</pre><script>window.injected=1</script><img src=x onerror=window.injected=1> "
    "[red]$\\frac$[/red] \x1b[2J\x1b]0;title\x07 漢"
)


@contextmanager
def edited(run, cell="restore-000", arm="mem"):
    path = run / store.trace_name(cell, arm, 0)
    trace = store.read_trace(path)
    yield trace
    path.write_bytes(trace.to_bytes())


def stop_with_error(run, turns, error):
    with edited(run) as trace:
        del trace.record["turns"][turns:], trace.turns[turns:]
        trace.record.update(end="error", error=error)
