# Faded counts. Instead of shrinking every count at every step, a sample adds its weight times
# 2 ** ((t - landmark) / half_life), and reads scale back. The landmark moves up before that overflows.
# Time is in microseconds or, where the half-life counts samples, is the sample's number.

cdef enum:
    HEADROOM = 256  # half-lives between moves of the landmark
    REMEMBERED = 10  # half-lives for which a class stays in the averages
    DEEPEST = 500  # half-lives of silence after which weights stop shrinking, so ratios survive


@cython.final
cdef class FadingTable(Table):
    cdef readonly double half_life
    cdef int64_t landmark, newest  # NEVER before the first sample
    cdef Instant now

    def __init__(self, settings):
        Table.__init__(self, settings, True)
        self.half_life, self.timed = settings.window._span, settings.timed
        self.landmark = self.newest = self.now.micros = NEVER

    @property
    def clock(self):
        """(landmark, newest sample, now, now's rest), with None for a time that has not come."""
        times = [None if t == NEVER else t for t in (self.landmark, self.newest, self.now.micros)]
        return (*times, self.now.rest)

    @clock.setter
    def clock(self, clock):
        self.landmark, self.newest, self.now.micros = [NEVER if t is None else t for t in clock[:3]]
        self.now.rest = clock[3]

    cdef inline double half_lives(self, Instant at) noexcept:
        return (<double>(at.micros - self.landmark) + at.rest) / self.half_life

    cdef inline void reach(self, Instant at) noexcept:
        if at.micros > self.now.micros or (at.micros == self.now.micros and at.rest > self.now.rest):
            self.now = at

    def advance(self, int64_t micros, double rest):
        self.reach(Instant(micros, rest))

    cdef int move_landmark(self, int64_t to) except -1:
        # In two steps, since counts far above 1 outlive a factor that would underflow.
        cdef double root = exp2(-self.half_lives(Instant(to, 0)) / 2)
        cdef Cells cells = Cells.__new__(Cells)
        cdef View listed = self.cells.listed()
        cdef Cell* old = <Cell*>listed.data
        cdef Py_ssize_t i
        cdef int part
        cells.reserve(self.cells.size)
        for i in range(listed.size):
            cells.add(old[i].key, shrunk(old[i].count, root), True)
        for i in range(self.slots):
            for part in range(3):
                (&self.rows[i].tp)[part] = shrunk((&self.rows[i].tp)[part], root)
        self.weight, self.correct = shrunk(self.weight, root), shrunk(self.correct, root)
        self.cells, self.landmark = cells, to
        return 0

    cdef int put(self, uint64_t entry, Mass mass, Instant at) except -1:
        if entry == SKIPPED:
            if self.timed:
                self.reach(at)
            return 0
        if not self.timed:
            at = Instant(self.n, 0)
        if self.is_beyond(at):
            self.move_landmark(at.micros)
        return self.fade_in(entry, mass, at, exp2(self.half_lives(at)))

    cdef inline bint is_beyond(self, Instant at) noexcept:
        return self.landmark == NEVER or self.half_lives(at) > HEADROOM

    cdef int commit(self, Entries entries) except -1:
        """Work out a run's factors first, or each mispredicted branch would wait for an exp2."""
        if self.multilabel or entries.skipped:
            return self.put_each(entries, 0, 0)
        cdef Instant times[64]
        cdef double factors[64]
        cdef Py_ssize_t i, run, done = 0
        while done < entries.size:
            run = 0
            while run < min(64, entries.size - done):
                times[run] = entries.time(done + run) if self.timed else Instant(self.n + run, 0)
                if self.is_beyond(times[run]):
                    break
                factors[run] = exp2(self.half_lives(times[run]))
                self.expect(entries.items[done + run])
                run += 1
            for i in range(run):
                self.fade_in(entries.items[done + i], entries.mass(done + i), times[i], factors[i])
            if run == 0:
                self.put(entries.items[done], entries.mass(done), entries.time(done))
            done += max(run, 1)
        return 0

    cdef inline int fade_in(self, uint64_t entry, Mass mass, Instant at, double factor) except -1:
        self.reach(at)
        self.newest = max(self.newest, at.micros)
        mass.weight = real(factor * (to_double(mass.weight, False) if mass.weighted else 1))
        cdef Row* row
        if not entry & CLOSING and not is_zero(mass.weight):
            row = self.rows + (entry >> 33)
            row.seen = max(row.seen, at.micros)
            row = self.rows + ((entry & LOW_HALF) >> 1)
            row.seen = max(row.seen, at.micros)
        return self.add(entry, mass, True)

    cdef void settle(self) noexcept:
        if self.newest != NEVER:
            self.scale = exp2(
                -min(self.half_lives(self.now), self.half_lives(Instant(self.newest, 0)) + DEEPEST)
            )
            self.horizon = self.newest - <int64_t>min(REMEMBERED * self.half_life, 1e18)

    cdef double weigh(self, Tally source) except -1:
        cdef FadingTable other = source
        if other.landmark > self.landmark:
            self.move_landmark(other.landmark)
        self.reach(other.now)
        self.newest = max(self.newest, other.newest)
        return exp2(self.half_lives(Instant(other.landmark, 0)))

    cdef int64_t sighting(self, Tally source, Row* row) noexcept:
        return row.seen

    cdef int inherit(self, Table source, View codes) except -1:
        self.clock = (<FadingTable>source).clock
        return 0


cdef inline Count shrunk(Count count, double root) noexcept:
    return scaled(scaled(count, root), root)
