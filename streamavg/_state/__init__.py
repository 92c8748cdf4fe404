"""What every family of states shares: the protocols, windows, groups and the stored document."""
