#!/usr/bin/env python3
"""Turns a pan-tilt head towards the target, and stops it as soon as the target is gone.

Run it in the tracker's namespace. The tracker needs a lens: fov_deg or a calibration.
"""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Twist, Vector3Stamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from evtrack_ros.msg import TargetStatus

GAIN_PER_S = 2.0
TIMEOUT_S = 1.0  # a tracker that has died cannot say that the target is lost


class Follower(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        self.following = False
        self.commands = self.create_publisher(Twist, "cmd_vel", 10)
        self.watchdog = self.create_timer(TIMEOUT_S, self.halt)
        self.create_subscription(TargetStatus, "target/status", self.on_status, 10)
        self.create_subscription(Vector3Stamped, "target/bearing", self.on_bearing, 1)

    def on_status(self, status: TargetStatus) -> None:
        self.watchdog.reset()
        if status.state in (TargetStatus.MEASURED, TargetStatus.COASTING):
            self.following = True
        else:
            self.halt()

    def on_bearing(self, bearing: Vector3Stamped) -> None:
        if not self.following:
            return
        right, down, forward = bearing.vector.x, bearing.vector.y, bearing.vector.z
        command = Twist()
        command.angular.z = -GAIN_PER_S * math.atan2(right, forward)  # positive turns left
        command.angular.y = GAIN_PER_S * math.atan2(down, forward)  # positive tilts down
        self.commands.publish(command)

    def halt(self) -> None:
        if self.following:
            self.following = False
            self.commands.publish(Twist())


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Follower())
