"""Checks of a table, before any learning. What is clear is put right, and the rest is refused."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from streamshift._engine import check_choice
from streamshift.stream.checks.ids import check_key, without_ids
from streamshift.stream.checks.leaks import refuse_leaks
from streamshift.stream.checks.order import in_order, refuse_sorted_labels
from streamshift.stream.checks.sample import draw_sample
from streamshift.stream.checks.sentinels import without_sentinels
from streamshift.stream.datasets import open_dataset
from streamshift.stream.feeds import Feed
from streamshift.stream.messages import find_column
from streamshift.stream.roles import Roles


def open_feed(data: Any, roles: Roles, order: str | None = None, seed: int = 0) -> Feed:
    """Open any kind of data, and settle its time, its order and its key."""
    if order is not None:
        check_choice("order", order, ["time", "file", "shuffle"])
    feed = in_order(Feed(*open_dataset(data, roles), order, seed))
    check_key(feed)
    return feed


def screen(
    feed: Feed, trust: Iterable[Hashable], *, may_drop: bool = True, has_rewards: bool = False
) -> Feed:
    """Deal with what would rig a verdict. Other libraries' models may have a use for an id.

    Rewards may well follow from a row's features or come in long runs, since they are not scored.
    """
    names = feed.data.all_names()
    trusted = {find_column(name, names, "trust") for name in trust}
    if not feed.data.is_table:
        return feed
    if not has_rewards:
        refuse_sorted_labels(feed)
    doubted = [name for name in (*feed.features(), feed.roles.time) if name not in {*trusted, None}]
    sample = draw_sample(feed, doubted)
    trusted |= {feed.roles.target} if has_rewards else set()
    feed = without_sentinels(feed, sample, trusted)
    feed = without_ids(feed, sample, trusted) if may_drop else feed
    if not has_rewards:
        refuse_leaks(feed, sample, [name for name in doubted if name not in feed.roles.ignore])
    return feed
