"""Several columns of keys as one."""

from streamavg._inputs.keys import combined_keys

__all__ = ["combined_keys"]
