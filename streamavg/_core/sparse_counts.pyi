from typing import final

@final
class SparseCounts: ...
