"""What `--source` adds to `streamshift compare`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from typer import Option

from streamshift.cli.console import say

if TYPE_CHECKING:
    from streamshift._studies.domains import Pair
    from streamshift.stream.feeds import Feed

MAIN = "adapted + budget"
SourceFile = Annotated[
    Path | None,
    Option("--source", metavar="OLD", help="Train on this file first, and adapt to the other."),
]

_BUDGET = 0.02


class NewSite(NamedTuple):
    """An old site's file, beside the new site's that is replayed as a feed."""

    pair: Pair

    @classmethod
    def read(
        cls, paths: tuple[Path, Path], target: str | None, flags: dict[str, Any], **reading: Any
    ) -> NewSite:
        """Read both files as `streamshift adapt` would. `flags` are those that do not apply."""
        from streamshift._studies.domains import read_pair

        if used := [flag for flag, value in flags.items() if value not in (None, False)]:
            raise ValueError(f"--source has models of its own. Leave out {', '.join(used)}.")
        if target is None:
            raise ValueError("--source needs the column to predict. Name it in --target.")
        pair = read_pair(paths, target, **reading)
        if all(label is None for label in pair.target_labels):
            raise ValueError(
                f"{paths[1]} has no labels, so nothing can be scored. To adapt to it without "
                "them, use streamshift adapt."
            )
        return cls(pair)

    def codes(self) -> list[str]:
        """List the new file's columns whose numbers are categories, as either file may show."""
        names = self.pair.target_names
        return [str(names[name]) for name in self.pair.codes if name in names]

    def models(
        self, feed: Feed, learner: str, task: str | None, budget: float | None, seed: int
    ) -> dict[str, Any]:
        from streamshift._studies.adaptation import notes_on, task_for
        from streamshift._studies.new_site import lineup

        pair = self.pair.without(feed.roles.not_features(), feed.roles.time)
        task, budget = task_for(pair, task and str(task)), budget or _BUDGET
        say(pair.notes[0], f"The task is {task}.", *notes_on(pair, task))
        say(
            f"All models first learn the source. Those with a budget may then ask for "
            f"{100 * budget:g}% of the labels, which --budget changes. The baselines see them all."
        )
        return lineup(pair, learner, task, budget, seed)
