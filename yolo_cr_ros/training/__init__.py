"""Training, calibration, dictionaries and the ablation."""
