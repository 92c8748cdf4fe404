# Only compiled code uses this module: see its .pxd file.
