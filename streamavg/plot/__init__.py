"""Pictures of a state or its snapshot. Needs the extra [plot].

Each function draws on `ax`, or on a new pyplot figure, and returns the axes.
"""

from streamavg._errors import needs_extra

with needs_extra("plot"):
    from streamavg.plot._classes import classes
    from streamavg.plot._confusion import confusion
    from streamavg.plot._curve import curve
    from streamavg.plot._scores import calibration, pr, roc

__all__ = ["calibration", "classes", "confusion", "curve", "pr", "roc"]
