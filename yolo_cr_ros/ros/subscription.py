"""A subscription that adapts to its publishers, and can say why it hears nothing."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import (
    DurabilityPolicy,
    QoSCompatibility,
    QoSProfile,
    ReliabilityPolicy,
    qos_check_compatible,
)

from yolo_cr_ros.ros.events import SubscriptionEventCallbacks

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TopicSpec(NamedTuple):
    """A topic, and how to subscribe to it."""

    name: str
    message_type: Any
    reliable: bool = False
    latched: bool = False

    @property
    def type_name(self) -> str:
        package = self.message_type.__module__.partition(".")[0]
        return f"{package}/msg/{self.message_type.__name__}"

    @property
    def qos(self) -> QoSProfile:
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        if self.reliable:
            qos.reliability = ReliabilityPolicy.RELIABLE
        if self.latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return qos


class MatchedSubscription:
    """Follows the first of `choices` that is published. Call `match` from time to time.

    Best effort hears every publisher, so it is the start. Reliable loses no fragment of a large
    frame, so it takes over when all publishers offer it. `take_latched` does so for durability.
    """

    def __init__(
        self,
        node: Node,
        choices: Sequence[TopicSpec],
        callback: Callable[[Any], None],
        take_latched: bool = False,
        on_lost: Callable[[int], None] = lambda _: None,
    ) -> None:
        self.publishers: list[Any] = []  # rclpy's TopicEndpointInfo, as of the latest `match`
        self._node = node
        self._choices = choices
        self._callback = callback
        self._take_latched = take_latched
        self._on_lost = on_lost
        self._subscriptions: dict[TopicSpec, Any] = {}
        self._wanted = choices[0]
        self._handed_over = None
        self.match()

    @property
    def reliable(self) -> bool:
        return self._wanted.reliable

    def match(self) -> None:
        wanted, self.publishers = self._best_choice()
        self._wanted = wanted
        if wanted not in self._subscriptions:
            self._subscriptions[wanted] = self._node.create_subscription(
                wanted.message_type,
                wanted.name,
                lambda message: self._receive(wanted, message),
                wanted.qos,
                event_callbacks=SubscriptionEventCallbacks(
                    message_lost=lambda event: self._on_lost(event.total_count_change),
                    use_default_callbacks=False,  # explain_silence says what they would
                ),
            )

    def close(self, keep: TopicSpec | None = None) -> None:
        for spec in self._subscriptions.keys() - {keep}:
            self._node.destroy_subscription(self._subscriptions.pop(spec))

    def explain_silence(self) -> str:
        topic = self._wanted.name
        publishers = self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            others = ", ".join(self._topics_of_our_types()) or "none"
            return f"no publisher on {topic}; topics of its type: {others}"
        types = sorted({publisher.topic_type for publisher in publishers})
        if self._wanted.type_name not in types:
            return f"wrong type on {topic}: {', '.join(types)}, not {self._wanted.type_name}"
        for publisher in publishers:
            verdict, reason = qos_check_compatible(publisher.qos_profile, self._wanted.qos)
            if verdict == QoSCompatibility.ERROR:
                return f"incompatible QoS on {topic}: {reason}"
        return f"{topic} has a publisher, but nothing arrives from it"

    def _best_choice(self) -> tuple[TopicSpec, list[Any]]:
        for spec in self._choices:
            on_topic = self._node.get_publishers_info_by_topic(spec.name)
            publishers = [each for each in on_topic if each.topic_type == spec.type_name]
            if not publishers:
                continue
            offered = [each.qos_profile for each in publishers]
            reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
            latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered)
            matched = spec._replace(reliable=reliable, latched=latched and self._take_latched)
            return matched, publishers
        return self._choices[0], []

    def _receive(self, spec: TopicSpec, message: Any) -> None:
        """The old subscription stays until the new one delivers, so a change loses no message."""
        if spec != self._wanted:
            self._handed_over = message
        elif len(self._subscriptions) > 1:
            self.close(keep=spec)
            already_delivered = message == self._handed_over
            self._handed_over = None
            if already_delivered:
                return
        self._callback(message)

    def _topics_of_our_types(self) -> list[str]:
        ours = {spec.type_name for spec in self._choices}
        return [
            name
            for name, types in self._node.get_topic_names_and_types()
            if ours & set(types) and self._published_by_others(name)
        ]

    def _published_by_others(self, topic: str) -> bool:
        me = (self._node.get_name(), self._node.get_namespace())
        publishers = self._node.get_publishers_info_by_topic(topic)
        return any((each.node_name, each.node_namespace) != me for each in publishers)
