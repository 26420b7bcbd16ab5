"""Conversions that need ROS's generated message classes, as only live topics do."""
