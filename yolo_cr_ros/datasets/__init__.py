"""Reading and writing labelled frames, in the layouts that labelling tools use."""
