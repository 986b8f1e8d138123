"""Fitting, calibrating and measuring networks."""
