"""Matrix Market files, dense or sparse.

NumPy parses the entries. SciPy's reader would keep the start of a number that it cannot read, such as the 0 of 0,25.
"""

import re
from pathlib import Path

import numpy as np
from scipy import sparse

from replication.core.errors import InputError
from replication.datasets.dataset import Dataset
from replication.datasets.readers import text
from replication.datasets.readers.arrays import as_dataset, check_size
from replication.datasets.readers.options import Options

_BANNER = re.compile(
    r"\s*%%?matrixmarket\s+matrix\s+(coordinate|array)\s+(real|double|(?:unsigned-)?integer|pattern)"
    r"\s+(general|symmetric|hermitian|skew-symmetric)\b"
)


def read(path: Path, options: Options) -> Dataset:
    text.check_size(path, 1)
    lines = text.lines(path, "latin-1")  # Only the comments can hold other than ASCII, and they are not read.
    if not (banner := _BANNER.search(next(lines, "").lower())):
        raise InputError(
            f"{path} does not begin as a Matrix Market file of real numbers does. Its first line must be such as "
            "%%MatrixMarket matrix coordinate real general."
        )
    layout, field, symmetry = banner.groups()
    M, N, *entries = map(int, next(line for line in lines if line.strip()[:1] not in ("%", "")).split())
    sign = {"general": 0, "skew-symmetric": -1}.get(symmetry, 1)  # The other triangle is this times the one stored.
    count = entries[0] if layout == "coordinate" else M * (M + sign) // 2 if sign else M * N
    check_size(path, (M, N), (80 if sign else 48 if entries else 16) * count)
    columns = [("row", "f8"), ("column", "f8")] if layout == "coordinate" else []
    columns += [] if field == "pattern" else [("value", "f8")]
    try:  # Fortran writes 1.5D+03 or 1.5d3.
        with_e = (line.replace("D", "e").replace("d", "e") for line in lines)
        table = np.loadtxt(with_e, columns, comments="%", ndmin=1, max_rows=count + 1)
    except ValueError as error:
        cause = re.sub(r";.*|\.$", "", str(error))
        raise InputError(
            f"An entry of {path} cannot be read ({cause}, counting entries from 0). Give each line "
            f"{', '.join(f'a {name}' for name, _ in columns)}, with numbers written as 0.25 or 1.5e+03."
        ) from error
    if len(table) != count:
        amount = "more" if len(table) > count else f"{len(table):,}"
        raise InputError(f"{path} declares {count:,} entries, and holds {amount}. Copy or save it again.")
    values = np.ones(count) if field == "pattern" else table["value"].copy()
    if field.endswith("integer") and (values == values.round()).all() and np.abs(values).max(initial=0) < 2**53:
        values = values.astype(np.int64)
    if layout == "array" and not sign:
        return as_dataset(path, np.ascontiguousarray(values.reshape(N, M).T))
    if entries:
        i, j = _indices(path, "row", table["row"], M), _indices(path, "column", table["column"], N)
    else:
        j, i = np.triu_indices(M, int(sign < 0))
    if sign:
        off = i != j
        if np.isin((i * np.int64(M) + j)[i < j], (j * np.int64(M) + i)[i > j]).any():
            raise InputError(
                f"{path} is declared {symmetry}, and yet gives some entries in both triangles, which would count "
                "twice. Keep one triangle, or declare it general in line 1."
            )
        i, j, values = np.append(i, j[off]), np.append(j, i[off]), np.append(values, sign * values[off])
    matrix = sparse.coo_matrix((values, (i, j)), shape=(M, N))
    return as_dataset(path, matrix if entries else matrix.toarray())


def _indices(path: Path, name: str, written: np.ndarray, count: int) -> np.ndarray:
    is_valid = (written == written.round()) & (written >= 1) & (written <= count)
    if not is_valid.all():
        raise InputError(
            f"Entry {is_valid.argmin() + 1} of {path} has the {name} {written[is_valid.argmin()]:.15g}. Give a whole "
            f"number from 1 to {count}."
        )
    return written.astype(np.int32) - 1
