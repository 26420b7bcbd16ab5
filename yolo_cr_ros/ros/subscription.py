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


class Offer(NamedTuple):
    topic: str
    msgtype: Any
    reliable: bool = False
    latched: bool = False

    @property
    def type_name(self) -> str:
        return f"{self.msgtype.__module__.partition('.')[0]}/msg/{self.msgtype.__name__}"

    @property
    def qos(self) -> QoSProfile:
        return QoSProfile(
            depth=1,
            reliability=ReliabilityPolicy.RELIABLE
            if self.reliable
            else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if self.latched
            else DurabilityPolicy.VOLATILE,
        )


class MatchedSubscription:
    """Follows the first of `offers` that is published.

    Best effort hears every publisher, so it is the start. Reliable loses no fragment of a large
    frame, so it takes over when all publishers offer it. `take_latched` does so for durability.
    """

    def __init__(
        self,
        node: Node,
        offers: Sequence[Offer],
        callback: Callable[[Any], None],
        take_latched: bool = False,
        on_lost: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._node, self._offers, self._callback = node, offers, callback
        self._take_latched, self._on_lost = take_latched, on_lost
        self._subscriptions: dict[Offer, Any] = {}
        self._wanted, self._handed_over = offers[0], None
        self.match()

    @property
    def reliable(self) -> bool:
        return self._wanted.reliable

    def match(self) -> None:
        self._wanted = wanted = self._best_offer()
        if wanted not in self._subscriptions:
            self._subscriptions[wanted] = self._node.create_subscription(
                wanted.msgtype,
                wanted.topic,
                lambda message: self._receive(wanted, message),
                wanted.qos,
                event_callbacks=SubscriptionEventCallbacks(
                    message_lost=lambda event: self._on_lost(event.total_count_change),
                    use_default_callbacks=False,  # explain_silence says what they would
                ),
            )

    def close(self, keep: Offer | None = None) -> None:
        for offer in self._subscriptions.keys() - {keep}:
            self._node.destroy_subscription(self._subscriptions.pop(offer))

    def explain_silence(self) -> str:
        topic, wanted_type = self._wanted.topic, self._wanted.type_name
        publishers = self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            kinds = {offer.type_name for offer in self._offers}
            others = [
                name
                for name, types in self._node.get_topic_names_and_types()
                if kinds & set(types) and self._published_by_others(name)
            ]
            return f"no publisher on {topic}; topics of its type: {', '.join(others) or 'none'}"
        types = {publisher.topic_type for publisher in publishers}
        if wanted_type not in types:
            return f"wrong type on {topic}: {', '.join(sorted(types))}, not {wanted_type}"
        for publisher in publishers:
            verdict, reason = qos_check_compatible(publisher.qos_profile, self._wanted.qos)
            if verdict == QoSCompatibility.ERROR:
                return f"incompatible QoS on {topic}: {reason}"
        return f"{topic} has a publisher, but nothing arrives from it"

    def _best_offer(self) -> Offer:
        for offer in self._offers:
            publishers = self._node.get_publishers_info_by_topic(offer.topic)
            offered = [
                each.qos_profile for each in publishers if each.topic_type == offer.type_name
            ]
            if offered:
                reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offered)
                latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offered)
                return offer._replace(reliable=reliable, latched=latched and self._take_latched)
        return self._offers[0]

    def _receive(self, offer: Offer, message: Any) -> None:
        """The old subscription stays until the new one delivers, so a change loses no message."""
        if offer != self._wanted:
            self._handed_over = message
        elif len(self._subscriptions) > 1:
            self.close(keep=offer)
            already_delivered, self._handed_over = message == self._handed_over, None
            if already_delivered:
                return
        self._callback(message)

    def _published_by_others(self, topic: str) -> bool:
        me = (self._node.get_name(), self._node.get_namespace())
        publishers = self._node.get_publishers_info_by_topic(topic)
        return any((each.node_name, each.node_namespace) != me for each in publishers)
