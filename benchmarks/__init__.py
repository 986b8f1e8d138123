"""`make bench`: each speed figure beside its baseline, in one run."""
