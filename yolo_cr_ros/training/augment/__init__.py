"""From labelled frames to varied training canvases."""
