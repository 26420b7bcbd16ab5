"""Many recordings at once, in this process or on Ray, and mining them for frames to label."""
