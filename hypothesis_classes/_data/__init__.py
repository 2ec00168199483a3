"""The one reader of tables, with labels, weights and columns. Both packages stand on it."""

from .binning import Binner as Binner
from .cells import (
    as_objects as as_objects,
    beyond_floats as beyond_floats,
    cell_array as cell_array,
    is_blank as is_blank,
    is_missing as is_missing,
    is_pandas as is_pandas,
    object_array as object_array,
    plain as plain,
    read_only as read_only,
)
from .columns import (
    CategoryColumn as CategoryColumn,
    OrderedColumn as OrderedColumn,
    ordered_cells as ordered_cells,
)
from .containers import take_rows as take_rows
from .cuts import BINNINGS as BINNINGS, choose_thresholds as choose_thresholds
from .entry import collected as collected, opened as opened
from .frames import ColumnType as ColumnType, ColumnTypes as ColumnTypes, typed_frame as typed_frame
from .grid import (
    column_position as column_position,
    grid_form as grid_form,
    grid_from_form as grid_from_form,
)
from .indexes import (
    check_same_order as check_same_order,
    index_of as index_of,
    reorders as reorders,
)
from .labels import (
    UNKNOWN as UNKNOWN,
    Labels as Labels,
    in_order as in_order,
    is_column as is_column,
    label_sequence as label_sequence,
)
from .matching import (
    MANY_MARKS as MANY_MARKS,
    SHOWN_WITH_EXPONENT as SHOWN_WITH_EXPONENT,
    Matcher as Matcher,
    Moment as Moment,
    folded as folded,
    keeps_long_numbers as keeps_long_numbers,
    spelling as spelling,
)
from .raw import TableArray as TableArray, as_given as as_given, stack_cells as stack_cells
from .rows import Layout as Layout, Names as Names, Rows as Rows
from .values import UnstorableError as UnstorableError, ValueCodec as ValueCodec
from .weights import (
    TOTAL_LIMIT as TOTAL_LIMIT,
    read_sample as read_sample,
    scale_weights as scale_weights,
    weight_sequence as weight_sequence,
)
