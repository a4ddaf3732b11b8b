# Written by tools/calibrate_presets.py: the cross-validated error of each family, and what its rows covered.
