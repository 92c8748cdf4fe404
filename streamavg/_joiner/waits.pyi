from typing import final

@final
class Entry:
    def __lt__(self, other: Entry, /) -> bool: ...

@final
class Queue: ...

@final
class Waits: ...
