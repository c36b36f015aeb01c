"""pandas, which is optional, and so is loaded only for a caller who asks for a table."""

import sys
from typing import Any


def require_pandas() -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas needs pandas: pip install pandas") from error
    return pandas


def is_dataframe(value: object) -> bool:
    """Whoever holds one has loaded pandas already."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)
