from typing import final

BLANK: object

@final
class LabelIndex: ...

@final
class ColumnReader: ...
