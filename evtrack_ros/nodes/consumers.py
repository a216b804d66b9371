"""How the stages make sure that those downstream miss nothing of a recording."""

from __future__ import annotations

import math
import threading
import time

import numpy as np

import evtrack_ros.msg as msg
from evtrack_ros.nodes import messages, qos
from evtrack_ros.nodes.base import StageNode
from evtrack_ros.nodes.inbox import Inbox
from evtrack_ros.nodes.packed import PackedCodec

TOPICS = ("events", "detections", "tracks", "target/status", "target/bearing", "target/pose")
NOT_USERS = {"driver", "clustering", "tracker", "_NODE_NAME_UNKNOWN_"}
STAGES_START_S = 10.0  # stages that were started together find each other within this
NAMED_PATIENCE_S = 2.0  # for further subscribers, while one from `wait_for` is kept waiting
# For the other subscriptions of a process of which one has been seen. A recorder adds them in turn.
SETTLE_S, NAMED_SETTLE_S = 0.15, 0.3
MAX_LEAD_US = 1_500_000  # how far the driver may be ahead of the tracker
STALL_S = 1.5  # a tracker that is silent for this long is no longer waited for

_TRACKS = PackedCodec(msg.TrackArray, np.dtype("u1"))


def await_consumers(node: StageNode, *, live: bool, composed: bool) -> None:
    """Hold the driver until DDS has found the subscribers: it delivers nothing from before."""
    replay = node.settings.replay
    if replay.wait_for:
        found = node.wait_until(lambda: not _missing(node), replay.wait_timeout_s)
        if not (found or node.stopping.is_set()):
            missing = ", ".join(sorted(_missing(node)))
            node.get_logger().warning(f"starting without {missing}, which did not subscribe")
    elif live:
        return
    elif not composed:
        node.wait_until(lambda: node.count_subscribers(node.resolve_topic_name("events")), math.inf)
        node.wait_until(lambda: _has_later_stages(node), STAGES_START_S)
    if not live:
        _await_user(node, node.created_s)
    node.stopping.wait(NAMED_SETTLE_S if replay.wait_for else SETTLE_S)


def await_discovery(node: StageNode, *, live: bool) -> None:
    """Hold a later stage's first message: its process may not yet see what the driver saw."""
    node.wait_until(
        lambda: not _missing(node) and (live or _has_later_stages(node)), qos.DISCOVERY_S
    )
    if not live:
        _await_user(node, time.monotonic())


def _subscribers(node: StageNode) -> set[str]:
    topics = map(node.resolve_topic_name, TOPICS)
    return {it.node_name for topic in topics for it in node.get_subscriptions_info_by_topic(topic)}


def _missing(node: StageNode) -> set[str]:
    return set(node.settings.replay.wait_for) - _subscribers(node)


def _has_later_stages(node: StageNode) -> bool:
    detections, tracks = map(node.resolve_topic_name, ("detections", "tracks"))
    return bool(node.count_subscribers(detections) and node.count_publishers(tracks))


def _await_user(node: StageNode, since_s: float) -> None:
    """Wait for a subscriber that nobody named. If there is none, the wait keeps nobody waiting."""
    named = set(node.settings.replay.wait_for) - NOT_USERS
    until_s = node.created_s + NAMED_PATIENCE_S if named else since_s + qos.DISCOVERY_S
    node.wait_until(lambda: _subscribers(node) - NOT_USERS - named, until_s - time.monotonic())


class Progress:
    """Follows the stamps on `tracks`, so that the driver never outruns the queues between."""

    def __init__(self, node: StageNode) -> None:
        self._node = node
        self._reached_ns = 0
        self._ended = self._seen = False
        self._stalled_s = 0.0
        self._moved = threading.Event()
        Inbox(node, msg.TrackArray, "tracks", self._receive, sheds=lambda: False)
        window_us = node.settings.clustering.window_us
        lead_us = min(MAX_LEAD_US, window_us * qos.DEPTH // 2)
        self._lead_ns = 1000 * (lead_us + window_us + node.settings.tracking.publish_period_us)

    def begin(self, stamp_ns: int) -> None:
        """Note the stamp at which the recording begins."""
        self._reached_ns, self._ended = stamp_ns, False
        self._seen = _has_later_stages(self._node)
        self._stalled_s = time.monotonic() + self._seen * (qos.DISCOVERY_S + STALL_S)

    def await_room(self, stamp_ns: int) -> bool:
        """Wait until a batch with this stamp is safe to send. False if the tracker has stalled."""
        while stamp_ns - self._reached_ns > self._lead_ns:
            if not self._await_move():
                return not self._seen
        return True

    def await_end(self) -> None:
        """Wait until the tracker has published the end of the stream, or has stalled."""
        self._stalled_s = max(self._stalled_s, time.monotonic() + self._seen * STALL_S)
        while not self._ended and self._await_move():
            pass

    def _await_move(self) -> bool:
        moved = self._moved.wait(self._stalled_s - time.monotonic())
        self._moved.clear()
        return moved and not self._node.stopping.is_set()

    def _receive(self, data: bytes) -> None:
        fields, _ = _TRACKS.decode_head(data)
        self._reached_ns, self._ended = messages.stamp_ns(fields), fields["last"]
        self._seen, self._stalled_s = True, time.monotonic() + STALL_S
        self._moved.set()
