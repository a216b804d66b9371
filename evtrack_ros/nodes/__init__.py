"""The ROS 2 nodes: thin shells around the stages, and the only code that imports rclpy."""
