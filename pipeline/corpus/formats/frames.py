"""Parquet files, pandas DataFrames and Hugging Face datasets as tables. Their rows count from 1."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

from pipeline.corpus.formats.input_file import InputFile
from pipeline.corpus.formats.table import Rows, Table
from pipeline.corpus.sentence import quote
from pipeline.corpus.spreadsheets import table_library

MAX_ROW_GROUP_BYTES = 2_000_000_000
_BATCH_ROWS = 256
_SAMPLE_ROWS = 256


def frame_format(value: object) -> str | None:
    """Say which kind of table in memory this is, if any, without importing its library."""
    if hasattr(value, "itertuples"):
        return "DataFrame"
    return "dataset" if hasattr(value, "with_format") else None


def frame_table(file: InputFile, frame: Any) -> Table:
    if frame_format(frame) == "DataFrame":
        if any(frame.index.names):  # a named index, such as the sentence id, is a column too
            frame = frame.reset_index(allow_duplicates=True)
        values = frame.astype(object).where(frame.notna(), None)
        return _table(file, list(map(str, frame.columns)), values.itertuples(index=False, name=None), {})
    if isinstance(frame, Mapping):
        splits = quote(", ".join(map(str, frame)))
        raise file.error(None, f"choose one of its splits ({splits}), as in dataset['train']")
    records = iter(frame.with_format(None))
    first = next(records, None)
    if first is None:
        raise file.error(None, "it has no rows")
    rows = ([record.get(name) for name in first] for record in chain([first], records))
    return _table(file, list(first), rows, frame.features.to_dict() if frame.features else {})


@contextmanager
def parquet_table(file: InputFile) -> Iterator[Table]:
    arrow = table_library("pyarrow", file.source.name)
    parquet = table_library("pyarrow.parquet", file.source.name)
    try:
        with (
            arrow.OSFile(file.source.path) as stream,
            parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False) as opened,
        ):
            sizes = [opened.metadata.row_group(i).total_byte_size for i in range(opened.num_row_groups)]
            if max(sizes, default=0) > MAX_ROW_GROUP_BYTES:
                raise file.error(None, f"a row group unpacks to more than {MAX_ROW_GROUP_BYTES:,} bytes")
            batches = opened.iter_batches(_BATCH_ROWS, use_threads=False)
            columns = ([column.to_pylist() for column in batch.columns] for batch in batches)
            rows = chain.from_iterable(zip(*values, strict=True) for values in columns)
            yield _table(file, opened.schema_arrow.names, rows, _saved_features(opened.schema_arrow.metadata))
    except (arrow.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
        raise file.error(None, "this cannot be read as a Parquet file; is it cut short?") from error


def _saved_features(metadata: Mapping[bytes, bytes] | None) -> dict[str, Any]:
    """Return what Hugging Face's `datasets` noted of each column when it wrote the file."""
    try:
        return dict(json.loads((metadata or {})[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def _class_names(feature: Any) -> list[str] | None:
    match feature:
        case {"names": list(names)}:
            return names
        case {"feature": inner} | [inner]:
            return _class_names(inner)
    return None


def _table(file: InputFile, names: list[str], rows: Iterable[Iterable[Any]], features: dict[str, Any]) -> Table:
    class_names = [None if file.options.label_names else _class_names(features.get(name)) for name in names]
    numbered: Rows = ((number, list(map(_plain, row, class_names))) for number, row in enumerate(rows, 1))
    return Table(file, names, numbered, n_sampled=_SAMPLE_ROWS)


def _plain(value: Any, class_names: list[str] | None) -> Any:
    """Return a cell as Python's own values, with classes by name, and None for whatever means "no value"."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str) else _plain(item, class_names) for item in value]
    if class_names and isinstance(value, int) and value < len(class_names):
        return class_names[value] if value >= 0 else None
    return None if isinstance(value, float) and math.isnan(value) else value
