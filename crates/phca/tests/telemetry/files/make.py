"""Writes the files in this folder, each with its format's own writer.

pip install pandas polars pyarrow duckdb openpyxl xlsxwriter zstandard pyulog
pip install mcap-ros2-support rosbags

Each holds the same run: `bus` is 24.1, 24, 4.7, 0.4 and 0.3 V at 0, 1, 7, 8 and 12 s.
"""

import datetime
import decimal
import gzip
import json
import shutil
import struct
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import duckdb
import numpy
import openpyxl
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pyulog
import rosbags.rosbag2
import rosbags.typesys
import xlsxwriter
import zstandard
from mcap.writer import CompressionType, Writer
from mcap_ros2.writer import Writer as Ros2Writer

HERE = Path(__file__).parent
SECONDS = [0, 1, 7, 8, 12]
VOLTS = [24.1, 24.0, 4.7, 0.4, 0.3]
MODES = ["run", None, "run", "stop", "stop"]
ROWS = list(zip(SECONDS, VOLTS, MODES, strict=True))
START = datetime.datetime(2025, 5, 6, 23, 59, 55)
DATES = [START + datetime.timedelta(seconds=second) for second in SECONDS]
EPOCH = 1_746_522_000 * 10**9
CSV = ("time,bus,mode\n" + "".join(f"{t},{v},{m or ''}\n" for t, v, m in ROWS)).encode()
BOMB = 48 << 20


def compressed() -> None:
    members = gzip.compress(CSV[:20], mtime=0) + gzip.compress(CSV[20:], mtime=0)
    (HERE / "run.csv.gz").write_bytes(members)
    lines = [json.dumps({"time": t, "bus": v, "mode": m}) for t, v, m in ROWS]
    (HERE / "run.jsonl.zst").write_bytes(zstandard.compress("\n".join(lines).encode()))
    (HERE / "bomb.csv.gz").write_bytes(gzip.compress(CSV + b"\n" * BOMB, mtime=0))
    (HERE / "bomb.csv.zst").write_bytes(zstandard.compress(CSV + b"\n" * (10 * BOMB)))


def parquet() -> None:
    frame = pandas.DataFrame({"bus": numpy.float32(VOLTS), "mode": pandas.Categorical(MODES)})
    frame.set_axis(pandas.DatetimeIndex(DATES)).to_parquet(HERE / "pandas-index.parquet")
    durations = frame.assign(time_ms=pandas.to_timedelta(SECONDS, unit="s"))
    durations.to_parquet(HERE / "pandas-duration.parquet", compression="gzip")
    table = polars.DataFrame({"when": DATES, "bus": VOLTS, "mode": MODES, "list": [[1, 2]] * 5})
    table.write_parquet(HERE / "polars.parquet")
    elapsed = table.select("bus", "mode", elapsed=polars.col("when") - START)
    elapsed.write_parquet(HERE / "polars-duration.parquet")
    duckdb.from_arrow(elapsed.to_arrow()).write_parquet(str(HERE / "duckdb.parquet"))
    table.write_parquet(HERE / "brotli.parquet", compression="brotli")
    frame.set_axis(pandas.PeriodIndex(DATES, freq="s")).to_parquet(HERE / "pandas-period.parquet")
    zoned = polars.col("when").dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Berlin")
    table.with_columns(zoned).write_parquet(HERE / "utc.parquet")
    split = {
        "day": [date.date() for date in DATES],
        "clock": [date.time() for date in DATES],
        "power": [{"bus": decimal.Decimal(f"{volts:.2f}")} for volts in VOLTS],
        "mode": MODES,
    }
    write = pyarrow.parquet.write_table
    write(pyarrow.table(split), HERE / "groups.parquet", row_group_size=2, compression="lz4")
    old = pyarrow.table({"timestamp": DATES, "bus": VOLTS, "mode": MODES})
    write(old, HERE / "int96.parquet", use_deprecated_int96_timestamps=True)
    (HERE / "run.parquet.gz").write_bytes(
        gzip.compress((HERE / "polars.parquet").read_bytes(), mtime=0)
    )
    bomb = pyarrow.table({"mode": ["x" * BOMB]})
    write(bomb, HERE / "bomb.parquet", compression="zstd", write_statistics=False)


def workbooks() -> None:
    book = openpyxl.Workbook()
    book.active.append(["Bench test", "shed"])
    sheet = book.create_sheet("Data")
    for row in [["Battery run"], [], ["Date", "Time", "bus", "mode"], [None, None, "V"]]:
        sheet.append(row)
    for date, (_, volts, mode) in zip(DATES, ROWS, strict=True):
        sheet.append([date.date(), date.time(), volts, mode])
    sheet["G7"] = "a remark beside the table"
    book.save(HERE / "openpyxl.xlsx")
    options = {"date_1904": True, "default_date_format": "m/d/yy h:mm"}
    with xlsxwriter.Workbook(HERE / "xlsxwriter.xlsx", options) as other:
        sheet = other.add_worksheet()
        sheet.write_row(1, 1, ["Logged", "bus", "mode"])
        for index, (date, (_, volts, mode)) in enumerate(zip(DATES, ROWS, strict=True)):
            sheet.write_row(2 + index, 1, [date, volts, mode])
    with (
        zipfile.ZipFile(HERE / "xlsxwriter.xlsx") as sound,
        zipfile.ZipFile(HERE / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb,
    ):
        for name in sound.namelist():
            bomb.writestr(name, sound.read(name).replace(b">run<", b">" + b"x" * BOMB + b"<"))


def ulog() -> None:
    """pyulog writes only what it has read, so it is given a rough file to write again."""

    def record(kind: bytes, body: bytes) -> bytes:
        return struct.pack("<H", len(body)) + kind + body

    rough = b"ULog\x01\x12\x35\x01" + struct.pack("<Q", 400_000) + record(b"B", bytes(40))
    rough += record(b"F", b"cell:float volts;uint8_t[4] _padding0;")
    rough += record(b"F", b"power:uint64_t timestamp;cell[2] cells;float bus;bool on;")
    for instance in (0, 1):
        rough += record(b"A", struct.pack("<BH", instance, instance) + b"power")
    for second, volts, _ in ROWS:
        for instance, bus in [(0, volts), (1, 99.0)]:
            time = 412_000 + second * 10**6
            rough += record(b"D", struct.pack("<HQf4xf4xf?", instance, time, 1, volts, bus, True))
    (HERE / "run.ulg").write_bytes(rough)
    pyulog.ULog(str(HERE / "run.ulg")).write_ulog(str(HERE / "run.ulg"))


POWER = """std_msgs/Header header
uint8 OK = 0  # a constant
string<=8 label "ab"
bool[3] flags
Cell[] cells
int16 offset
float32 bus
string mode
"""
CELL = "string name\nfloat64 volts\n"
HEADER = "builtin_interfaces/Time stamp\nstring frame_id\n"


def bags() -> None:
    used = {"rig/Cell": CELL, "std_msgs/Header": HEADER}
    text = POWER + "".join(f"{'=' * 80}\nMSG: {name}\n{fields}" for name, fields in used.items())
    with Ros2Writer(str(HERE / "ros2.mcap"), compression=CompressionType.LZ4) as writer:
        schema = writer.register_msgdef("rig/Power", text)
        # Written out of order, as a recorder with several threads does.
        for second, volts, mode in [ROWS[1], ROWS[0], *ROWS[2:]]:
            message = {
                "header": {"stamp": {"sec": 2 * second, "nanosec": 5}, "frame_id": "base"},
                "cells": [{"name": "odd", "volts": 1.0}, {"name": "", "volts": volts}],
                "flags": [True, False, True],
                "offset": -3,
                "bus": volts,
                "mode": mode or "",
            }
            writer.write_message("/rig/power", schema, message, EPOCH + second * 10**9)
    store = rosbags.typesys.get_typestore(rosbags.typesys.Stores.ROS2_JAZZY)
    with tempfile.TemporaryDirectory() as folder:
        plugin = rosbags.rosbag2.StoragePlugin.MCAP
        with rosbags.rosbag2.Writer(Path(folder, "bag"), version=9, storage_plugin=plugin) as bag:
            name, types = "sensor_msgs/msg/JointState", store.types
            joints = bag.add_connection("/joint_states", name, typestore=store)
            for second, volts, mode in ROWS:
                stamp = types["builtin_interfaces/msg/Time"](second, 0)
                header = types["std_msgs/msg/Header"](stamp, "odd")
                empty, effort = numpy.zeros(0), numpy.array([1.0, volts])
                state = types[name](header, ["a", mode or ""], empty, empty, effort)
                data = store.serialize_cdr(state, name, little_endian=second % 2 == 0)
                bag.write(joints, EPOCH + second * 10**9, data)
        shutil.copy(next(Path(folder, "bag").glob("*.mcap")), HERE / "rosbags.mcap")
    messages = [(t, "/power", {"main": {"bus": v}, "mode": m}) for t, v, m in ROWS]
    json_bag("json.mcap", [*messages, (20, "/camera", {})])
    json_bag("bomb.mcap", [(0, "/power", {"mode": "x" * BOMB})])


def json_bag(name: str, messages: list[tuple[int, str, Any]]) -> None:
    with open(HERE / name, "wb") as file:
        writer = Writer(file)
        writer.start()
        encodings = {"/power": "json", "/camera": "protobuf"}
        channels = {topic: writer.register_channel(topic, it, 0) for topic, it in encodings.items()}
        for second, topic, message in messages:
            time = EPOCH + second * 10**9
            writer.add_message(channels[topic], time, json.dumps(message).encode(), time)
        writer.finish()


for make in (compressed, parquet, workbooks, ulog, bags):
    make()
