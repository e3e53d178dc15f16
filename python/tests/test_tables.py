"""Tables from pandas, polars and pyarrow read like the file that they came from."""

import datetime
import io

import pandas
import phca
import polars
import pyarrow
import pytest
from conftest import LOG, PROJECT

pytestmark = pytest.mark.filterwarnings("ignore::phca.LogWarning")

SUPPLY = """period 1 s;
component Supply(out live: bool) {
  start Good;
  mode Good { holds live; goto Dead @ 1e-4; }
  fault Dead { holds not live; }
}
observe live: bool from "bus" bands [4.7] hold;
part supply = Supply(live);"""
SECONDS = [0, 1, 7, 8, 12]
VOLTS = [24.1, None, 4.7, 0.4, 0.3]
DURATIONS = [datetime.timedelta(seconds=second) for second in SECONDS]
DATES = [datetime.datetime(2025, 5, 6, 23, 59, 55) + duration for duration in DURATIONS]
ZONED = [date.replace(tzinfo=datetime.timezone.utc) for date in DATES]


def outcome(log, **options):
    last = phca.track(phca.Model.parse(SUPPLY), log, **options)[-1]
    return last.step, [fault.since for fault in last.estimates[0].faults]


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
@pytest.mark.parametrize(
    "time",
    [
        {"time": SECONDS},
        {"time_ms": [1000 * second for second in SECONDS]},
        {"time_ms": DURATIONS},
        {"logged": DATES},
        {"logged": ZONED},
        {"day": [date.date() for date in DATES], "clock": [date.time() for date in DATES]},
    ],
)
def test_every_type_of_time_gives_the_same_steps(make, time):
    assert outcome(make({**time, "bus": VOLTS})) == (12, [8])


@pytest.mark.parametrize(
    "index",
    [
        pandas.Index(SECONDS, dtype=float),
        pandas.TimedeltaIndex(DURATIONS, name="time_us"),
        pandas.PeriodIndex(DATES, freq="s"),
        pandas.Index([str(date) for date in DATES]),
    ],
)
def test_an_index_of_times_is_the_time(index):
    frame = pandas.DataFrame({"bus": VOLTS}, index=index)
    assert outcome(frame) == outcome(frame[::-1]) == (12, [8])


@pytest.mark.parametrize("make", [pandas.DataFrame, polars.DataFrame, pyarrow.table])
def test_a_zone_moves_only_the_dates_that_have_none(make):
    local = [date + datetime.timedelta(hours=9) for date in DATES]
    logs = [
        make({"time": ZONED[:3], "bus": VOLTS[:3]}),
        make({"time": local[3:], "bus": VOLTS[3:]}),
    ]
    assert outcome(logs, time_zone="Asia/Tokyo") == (12, [8])


def test_a_narrow_float_stays_on_its_threshold_in_any_table():
    frame = pandas.DataFrame({"time": SECONDS, "bus": VOLTS}).astype({"bus": "float32"})
    tables = [
        frame.astype({"bus": "category"}),
        frame.astype({"bus": "float16"}),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        polars.from_pandas(frame).lazy(),
        pyarrow.table(frame).to_reader(),
    ]
    assert [outcome(table) for table in tables] == [(12, [8])] * len(tables)


def test_nested_fields_are_named_with_dots():
    columns = {"meta": [{"timestamp": date} for date in DATES], "bus": VOLTS}
    assert outcome(polars.DataFrame(columns)) == outcome(pyarrow.table(columns)) == (12, [8])


def test_the_camera_reads_alike_from_each_library(camera):
    table = polars.read_csv(LOG).cast({"image": polars.Categorical})
    assert phca.track(camera, table) == phca.track(camera, LOG)
    assert phca.track(camera, table.to_arrow()) == phca.track(camera, LOG)


def test_files_and_their_options_reach_the_reader():
    parquet = PROJECT / "crates/phca/tests/telemetry/files/polars.parquet"
    assert outcome(parquet) == outcome(io.BytesIO(parquet.read_bytes())) == (12, [8])
    bare = io.StringIO("5/6/25 9:00:00,5 V\n5/6/25 9:00:02,400 mV\n")
    assert outcome(bare, header=["time", "bus"], time_format="%d/%m/%y", cell_units=["V"])[0] == 2
