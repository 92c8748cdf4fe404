"""Statistics on counts: intervals, comparisons and alarms."""
