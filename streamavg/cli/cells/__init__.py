"""From cells to values: labels, numbers and times. The same rules serve every format."""
