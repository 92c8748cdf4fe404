"""When passing over lines is not enough, since those that were counted give a wrong result."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import numpy as np

from streamavg import Counts, Grouped
from streamavg._errors import Explained, RefusedValueError
from streamavg._inputs.labels import quoted
from streamavg._state.stream import LiveState
from streamavg.cli._messages import InputError
from streamavg.cli._options import ReadOptions
from streamavg.cli.decode import misread
from streamavg.cli.decode.decoder import Decoder
from streamavg.cli.output.results import total_of
from streamavg.cli.sources.chunk import BadCellError
from streamavg.cli.watch.options import WatchOptions

if TYPE_CHECKING:
    from streamavg import ScoreCounts

_ENOUGH = 100  # lines, to tell how their labels were meant
_MISFITS = 10  # lines that do not fit beside the first, which settles the form of scores
_FEWEST_LOGITS, _SHARE_OF_LOGITS = 3, 0.1


class Doubts:
    """Ends the run, by raising InputError."""

    def __init__(
        self, state: LiveState, decoder: Decoder, reading: ReadOptions, options: WatchOptions
    ) -> None:
        self._state, self._decoder, self._reading = state, decoder, reading
        self._needs_probabilities = bool(reading.score) and options.alarm
        self._needs_probabilities &= options.threshold is None
        self._is_new = not (len(state) if isinstance(state, Grouped) else total_of(state).n)
        self._is_judged = not self._is_new
        self._anew = ", with a new file for --save" if options.save else ""
        self._about: str | None = None  # the kind of the last refusal
        self._refused = {"logit": 0, "third_truth": 0, "form": 0}

    def check_scores(self, scores: object) -> None:
        """An alarm cuts one column at 0.5, so a score that is no probability is a bad line."""
        if self._needs_probabilities and isinstance(scores, np.ndarray) and scores[0].size == 1:
            for row in np.flatnonzero((scores < 0) | (scores > 1))[:1]:
                raise RefusedValueError(
                    f"the score {scores.flat[row]:g} is no probability, and --alarm cuts scores at "
                    "0.5. For logits give --threshold, such as 0",
                    about="logit",
                    row=int(row),
                )

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            about = error.about if isinstance(error, Explained) else None
            is_misfit = about is None and not isinstance(error, BadCellError)
            self._about = "form" if is_misfit else about
            raise

    def weigh_refusal(self, good: int) -> None:
        """The last refusal has made a line bad. Are the bad lines the right ones?"""
        if self._about is None or self._about not in self._refused:
            return
        self._refused[self._about] = refused = self._refused[self._about] + 1
        if self._about == "logit" and refused >= max(_FEWEST_LOGITS, _SHARE_OF_LOGITS * good):
            raise InputError(
                "many scores are outside 0 to 1, so they look like logits: for --alarm give "
                f"--threshold, such as 0{self._anew}"
            )
        if self._about == "form" and refused == _MISFITS and good == 1 and self._is_new:
            raise InputError(
                f"one line was counted, and then {refused} were refused. If that one is the stray, "
                f"start again without it{self._anew}"
            )
        if self._about == "third_truth" and refused > 1 and not refused & (refused - 1):
            self._check_other_class(refused, good)

    def _check_other_class(self, refused: int, good: int) -> None:
        """With one column of scores, the first truth that is not positive settles the other."""
        counts = cast("ScoreCounts", total_of(self._state)).at(0.5)
        positive = self._decoder.labels.named("positive", [self._reading.positive or "1"])
        for label, support in zip(counts.classes, counts.support, strict=True):
            if label not in positive and 0 < support / counts.total_weight * good < refused:
                raise InputError(
                    f"the truth {quoted(label)} came first, so it stands for the class that is not "
                    "positive, but more lines have another: start again with the two true classes "
                    f"in --classes{self._anew}"
                )

    def check_labels(self, good: int, is_over: bool = False) -> None:
        """Refuse what `score` refuses of a whole file, as soon as a new stream shows it."""
        if not self._is_judged and (is_over or good >= _ENOUGH):
            total = total_of(self._state)
            self._is_judged = total.n >= min(good, _ENOUGH)
            if self._is_judged and isinstance(total, Counts):
                for fault in misread.about_labels(total, self._decoder, self._reading):
                    raise InputError(fault + self._anew)
