"""Numbers to findings: intervals, word shifts, change points and alerts."""
