"""The ROS 2 node and its player. Nothing outside this package imports rclpy."""
