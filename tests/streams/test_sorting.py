import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from streams import sorting
from streams.sorting import sort_frames, whole_ids

SCHEMA = {"id": pl.String, "time": pl.Float64}
ROWS = st.lists(
    st.tuples(st.sampled_from([None, "a", "b", "王"]), st.sampled_from([None, 0, 1, float("nan")])),
    max_size=40,
)


@settings(max_examples=60)
@given(rows=ROWS, chunk_rows=st.integers(1, 9), run_bytes=st.integers(1, 800))
def test_order_is_that_of_a_stable_sort(monkeypatch, rows, chunk_rows, run_bytes):
    monkeypatch.setattr(sorting, "RUNS_MERGED", 4)
    frame = pl.DataFrame(rows, SCHEMA, orient="row").with_row_index()
    chunks = list(sort_frames(frame.iter_slices(chunk_rows), ["id", "time"], run_bytes))
    assert all(chunk.height for chunk in chunks)
    expected = frame.sort("id", "time", maintain_order=True)["index"].to_list()
    assert [index for chunk in chunks for index in chunk["index"]] == expected


@settings(max_examples=60)
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["a", "ab", "B", "王"]),
            st.sampled_from([-5, 0, 1, 1 << 40, 1 << 62]),
            st.sampled_from([None, "x", "y"]),
        ),
        max_size=40,
    ),
    run_bytes=st.integers(200, 3000),
)
def test_ids_and_whole_times_sort_with_their_tie_breakers(rows, run_bytes):
    schema = {"id": pl.String, "time": pl.Int64, "receipt": pl.String}
    frame = pl.DataFrame(rows, schema, orient="row").with_row_index()
    chunks = sort_frames(frame.iter_slices(7), list(schema), run_bytes)
    expected = frame.sort(list(schema), maintain_order=True).rows()
    assert [row for chunk in chunks for row in chunk.rows()] == expected


def test_one_huge_id_with_equal_times_comes_in_small_chunks():
    frame = pl.DataFrame({"id": "a", "time": np.zeros(50_000)}).with_row_index()
    chunks = list(sort_frames(frame.iter_slices(1000), ["id", "time"], run_bytes=200_000))
    assert max(chunk.height for chunk in chunks) < 7000
    assert pl.concat(chunks).equals(frame)


def test_column_of_a_later_file_is_in_every_chunk():
    frames = [pl.DataFrame({"id": range(50)}), pl.DataFrame({"id": [99], "speed": [1.5]})]
    merged = pl.concat(sort_frames(frames, ["id"], run_bytes=64))
    assert merged["speed"].to_list() == [None] * 50 + [1.5]


@given(rows=ROWS, chunk_rows=st.integers(1, 9))
def test_no_id_is_split(rows, chunk_rows):
    frame = pl.DataFrame(rows, SCHEMA, orient="row").sort("id").drop("time").with_row_index()
    chunks = list(whole_ids(frame.iter_slices(chunk_rows), "id"))
    assert [row for chunk in chunks for row in chunk.rows()] == frame.rows()
    assert sum(chunk["id"].n_unique() for chunk in chunks) == frame["id"].n_unique()
    assert all(chunk.height for chunk in chunks)
