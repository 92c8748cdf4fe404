"""Files as chunks of cells, whatever their format."""
