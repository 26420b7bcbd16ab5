"""One reader for each way that labelling tools store boxes."""
