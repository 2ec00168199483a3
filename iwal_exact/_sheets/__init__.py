"""CSV files and workbooks, as people save them and as we send them out.

Reading has three stages. `csv_file` or `workbook` splits the bytes into a `Page` of cells.
`text_table` finds the header and the rows on that page. `typed_table` reads each column as
numbers, dates or categories.

Every column is read as text first, since 01 and 1 may be two codes, and each distinct cell is then
checked once in Python. So the time goes with the distinct cells. ``iwal-exact --help`` lists what
is read and what is refused.

With LibreOffice installed, a slow test has it open each kind of sheet and save it as each, and
checks that no cell changed. Excel itself has not been tried. To run it:

    IWAL_EXACT_SLOW=1 python -m pytest tests/pool/people/test_files.py -k libreoffice
"""

from .cells import (
    Cell as Cell,
    Keys as Keys,
    cell_of as cell_of,
    csv_sheet as csv_sheet,
    csv_text as csv_text,
    write_csv as write_csv,
)
from .round_trip import may_show as may_show
from .settings import CsvError as CsvError, CsvSettings as CsvSettings
from .text_table import TextTable as TextTable, read_table as read_table
from .typed_table import TypedTable as TypedTable
from .workbook import workbook_sheet as workbook_sheet
