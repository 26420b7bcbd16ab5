"""To and from ROS messages, live or from a bag, without rclpy."""
