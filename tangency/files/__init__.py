"""Files as people download or save them, read into a table or refused with the cause.

bytes -> `archives` -> `delimited`, `workbook`, `parquet` or `json_tables` -> a `Sheet`
-> `rows` -> `layouts` -> `joining`
"""

from tangency.files.archives import File
from tangency.files.reader import read_table

__all__ = ["File", "read_table"]
