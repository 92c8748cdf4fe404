"""Tools for a live stream: alarms, and labels that come late."""
