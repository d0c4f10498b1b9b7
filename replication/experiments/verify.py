"""What differs between a folder of results and the same results computed again. Times are left aside."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from replication.experiments.folders import read_folder
from replication.experiments.runs.user_code import file_hash

RTOL = 1e-6
ATOL = 1e-9  # This allows for gaps and changes that are zero but for rounding.
MACHINE_COLUMNS = ("host", "cpu", "competing", "factors")


def differences(stored: Path, computed: Path, rtol: float = RTOL) -> Iterator[str]:
    """Everything in `computed` that `stored` does not match."""
    (old_manifest, old_claims), (manifest, claims) = read_folder(stored), read_folder(computed)
    # An earlier release wrote other tables and columns, so only those that both have are compared.
    is_earlier = old_manifest["versions"]["replication"] != manifest["versions"]["replication"]
    for title, data in manifest["data"].items():
        if data["sha256"] not in [each.get("sha256") for each in old_manifest["data"].values()]:
            yield f"data: {title} is not the matrix that was used"
    for name, digest in manifest.get("code", {}).items():
        if digest not in old_manifest["code"].values():
            yield f"code: {name} is not the code that was used"
    for name, digest in old_manifest.get("files", {}).items():
        if not name.endswith(".csv") and file_hash(str(stored / name)) != digest:
            yield f"{name}: missing, or changed since it was written"
    for path in sorted(computed.glob("*.csv")):
        try:
            old = _untimed_table(stored / path.name)
        except (OSError, ValueError):
            if not is_earlier or path.name in old_manifest.get("files", [path.name]):
                yield f"{path.name}: missing or unreadable"
            continue
        new = _untimed_table(path)
        new = new[list(old)] if is_earlier and set(old) <= set(new) else new
        found = [f"{path.name}: {line}" for line in _tables(old, new, rtol)]
        written_hash = old_manifest.get("files", {}).get(path.name)
        if not found and written_hash not in (None, file_hash(str(stored / path.name))):
            found = [f"{path.name}: changed since it was written"]
        yield from found
    earlier = {claim["id"]: claim for claim in old_claims}
    for claim in claims:
        if not (old_claim := earlier.get(claim["id"])):
            yield f"claim {claim['id']}: missing"
            continue
        if old_claim["verdict"] != claim["verdict"] and not any(each["timed"] for each in claim["findings"]):
            yield f"claim {claim['id']}: {old_claim['verdict']!r} is now {claim['verdict']!r}"
        old_effects, effects = _untimed_effects(old_claim["findings"]), _untimed_effects(claim["findings"])
        yield from (f"claim {claim['id']}: {line}" for line in _tables(old_effects, effects, rtol))


def _untimed_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path).replace(r"\(real, ", "(", regex=True)  # Release 0.2.0 called a user's own file real.
    if "budget" in table:
        table = table[~table.budget.isin(["seconds", "target"])].reset_index(drop=True)
    return table[[name for name in table if not name.startswith("seconds") and name not in MACHINE_COLUMNS]]


def _untimed_effects(findings: Iterable[Mapping[str, object]]) -> pd.DataFrame:
    untimed = [each for each in findings if not each["timed"]]
    return pd.DataFrame(untimed, columns=["estimate", "low", "high"], dtype=float)


def _tables(old: pd.DataFrame, new: pd.DataFrame, rtol: float) -> Iterator[str]:
    if list(old) != list(new) or len(old) != len(new):
        yield f"{len(old)} rows of {list(old)} are now {len(new)} rows of {list(new)}"
        return
    for name in new:
        if old[name].dtype.kind in "if" and new[name].dtype.kind in "if":
            wrong = ~np.isclose(old[name], new[name], rtol, ATOL, equal_nan=True)
        else:
            wrong = (old[name].map(str) != new[name].map(str)).to_numpy()
        if wrong.any():
            i = int(wrong.argmax())
            example = f"in row {i + 1}, {old[name][i]} is now {new[name][i]}"
            yield f"{name} differs in {wrong.sum()} of {len(new)} rows; {example}"
