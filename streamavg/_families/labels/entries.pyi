from typing import final

@final
class Entries: ...
