"""A run that can be read step by step: a counterexample, or what a replay file holds."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shmcons.files import AnyPath
from shmcons.render.viewable import Viewable
from shmcons.traces.blocking_steps import in_single_steps
from shmcons.traces.replay import Replay
from shmcons.traces.transcript import Transcript

if TYPE_CHECKING:
    from shmcons.render.page.document import Page


class Recording(Transcript, Viewable):
    """Iterating gives its `steps`. `print` shows it with a column for each seat."""

    def _page(self) -> "Page":
        from shmcons.render.page.recorded import of_recording

        return of_recording(self)

    def __str__(self) -> str:
        from shmcons.render.listing import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"<Recording of {self.about['protocol']}, {self.about['procs']} processes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Recording, (
            self.about,
            self.regions,
            list(self.recorded_steps()).__iter__,
            list(self.with_lock_accesses()).__iter__,
        )


def replay(path: AnyPath) -> Recording:
    """Open a replay file, as `simulate(save=...)` or a counterexample's `save` wrote it."""
    found = Replay(Path(path).expanduser())
    primitives = [] if "broken" in found.about else found.about.get("blocking", [])
    return Recording(
        found.about,
        found.regions,
        lambda: in_single_steps(found.recorded_steps(), found.regions, primitives),
        found.recorded_steps,
    )
