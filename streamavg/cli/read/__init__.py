"""From the bytes of a file or a pipe to columns of cells, whatever the format."""
