"""Putting rows back in a table, against a dictionary of what was written."""

import numpy as np
import pytest

from pipeline.model import Table
from pipeline.transaction import Write, commit

N_COLUMNS, MEGABYTES = 3, 0.01  # a cap of 124 rows


def trained(rows, rng):
    """Move about two rows in three, and return their weights by key."""
    moved = 1 + np.flatnonzero(rng.random(len(rows.keys)) < 2 / 3)
    rows.weights[1:, :N_COLUMNS] = rng.normal(size=(len(rows.keys), N_COLUMNS))
    rows.usage[:] = 0
    rows.usage[moved] = 1 + rng.random(len(moved))
    return dict(zip(rows.keys[moved - 1].tolist(), rows.weights[moved].tolist(), strict=True))


def contents(table):
    keys = table.index.keys
    return dict(zip(keys.tolist(), table.weights[table.index.find(keys)].tolist(), strict=True))


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("n_first", [5, 100, 124, 125, 400])
def test_a_table_holds_the_last_rows_written_as_it_grows_and_evicts(n_first):
    rng = np.random.default_rng(n_first)
    keys = rng.integers(2**64, size=400, dtype=np.uint64)
    table, rows = Table.with_new_rows(keys[:n_first], N_COLUMNS, MEGABYTES)
    written = trained(rows, rng)
    commit(table.stage(rows))
    assert len(table) == min(len(written), 124)
    for _ in range(12):
        before = contents(table)
        assert before.items() <= written.items()
        rows = table.fetch(rng.choice(keys, 60, replace=False))
        latest = trained(rows, rng)
        with pytest.raises(KeyboardInterrupt):
            commit([*table.stage(rows), Write(interrupt, lambda: None)])
        assert contents(table) == before
        commit(table.stage(rows))
        assert latest.items() <= contents(table).items()
        written |= latest
