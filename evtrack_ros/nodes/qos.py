"""Quality of service. The standard `qos_overrides` parameters can change all of it."""

from rclpy.qos import QoSProfile, ReliabilityPolicy

# Twenty seconds of 10 ms windows. Keep-last never blocks a publisher, whatever its subscribers do.
DEPTH = 2000
DISCOVERY_S = 2.5  # the longest that DDS has been seen to take to connect two processes


def reliable() -> QoSProfile:
    """For all that we publish, so that every subscriber matches, and for our own topics."""
    return QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.RELIABLE)


def best_effort(depth: int = DEPTH) -> QoSProfile:
    """For a subscription that matches every publisher and asks nothing of it."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)
