"""Times reading each format into rows against a bare pass of its library.

pip install pandas pyarrow xlsxwriter zstandard mcap
"""

import struct
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from common import PROJECT, SHARED, print_table, run_sections

ROWS, SHEET_ROWS, PERIOD = 200_000, 20_000, 0.5
COLUMNS = [f"c{index}" for index in range(10)]
FLIGHT = SHARED / "ulog" / "sample_log_small.ulg"
FLIGHT_FIELDS = [
    "battery_status/voltage_v",
    "actuator_controls_0/control[0]",
    *(f"vehicle_attitude/q[{index}]" for index in range(2)),
    *(f"sensor_combined/gyro_rad[{index}]" for index in range(3)),
    *(f"sensor_combined/accelerometer_m_s2[{index}]" for index in range(3)),
]


def ulog(table: Any, path: Path) -> None:
    def record(kind: bytes, body: bytes) -> bytes:
        return struct.pack("<H", len(body)) + kind + body

    fields = "".join(f"float {column};" for column in COLUMNS)
    with path.open("wb") as file:
        file.write(b"ULog\x01\x12\x35\x01" + bytes(8) + record(b"B", bytes(40)))
        file.write(record(b"F", f"rig:uint64_t timestamp;{fields}".encode()))
        file.write(record(b"A", b"\0\0\0rig"))
        for time, *row in table.to_numpy():
            file.write(record(b"D", struct.pack("<HQ10f", 0, int(time * 1e6), *row)))


def bag(table: Any, path: Path) -> None:
    fields = "".join(f"float64 {column}\n" for column in COLUMNS)
    with path.open("wb") as file:
        writer = __import__("mcap.writer").writer.Writer(file)
        writer.start()
        schema = writer.register_schema("rig/Readings", "ros2msg", fields.encode())
        channel = writer.register_channel("/rig", "cdr", schema)
        for time, *row in table.to_numpy():
            writer.add_message(channel, int(time * 1e9), b"\0\1\0\0" + struct.pack("<10d", *row), 0)
        writer.finish()


def text(table: Any, path: Path) -> None:
    table.to_csv(path, index=False)


def json_lines(table: Any, path: Path) -> None:
    table.to_json(path, orient="records", lines=True)


def parquet(table: Any, path: Path) -> None:
    table.to_parquet(path)


def sheet(table: Any, path: Path) -> None:
    table[:SHEET_ROWS].to_excel(path, index=False)


# Each format's name, its bare pass, its extension and its writer.
FORMATS: list[tuple[str, str, str, Callable[[Any, Path], None]]] = [
    ("CSV", "`csv`, parsing each number", "csv", text),
    ("gzip", "The same, through `flate2`", "csv.gz", text),
    ("zstd", "The same, through `zstd`", "csv.zst", text),
    ("JSON Lines", "`serde_json`'s values", "jsonl", json_lines),
    ("Parquet", "`parquet`'s row iterator", "parquet", parquet),
    ("xlsx", "`calamine`'s cells", "xlsx", sheet),
    ("MCAP", "`mcap`'s messages, not decoded", "mcap", bag),
    ("ULog", "`px4-ulog`'s whole-file reader", "ulg", ulog),
]


def multiple(folder: Path, log: Path, fields: list[str], threshold: float) -> str:
    model = folder / "model.phca"
    signals = (
        f'observe s{index}: bool from "{field}" bands [{threshold}];\n'
        for index, field in enumerate(fields)
    )
    model.write_text(f"period {PERIOD} s;\n" + "".join(signals))
    example = ["--package", "phca-telemetry", "--all-features", "--example", "format_speed"]
    command = ["cargo", "run", "--quiet", "--release", *example, "--", str(model), str(log)]
    line = subprocess.check_output(command, cwd=PROJECT, text=True)
    return f"{float(line.partition(' times the bare')[0].split()[-1]):.1f}"


def speed(folder: Path) -> None:
    """Reading two columns and ten, as a multiple of the bare pass"""
    dice = __import__("numpy").random.default_rng(1)
    numbers = {column: (24 + dice.normal(size=ROWS)).round(3) for column in COLUMNS}
    times = [row * PERIOD for row in range(ROWS)]
    table = __import__("pandas").DataFrame({"time": times, **numbers})

    def rows() -> Iterator[list[str]]:
        for name, bare, extension, write in FORMATS:
            log = folder / f"log.{extension}"
            write(table, log)
            fields = [("rig/" if write in (bag, ulog) else "") + column for column in COLUMNS]
            yield [name, bare, *(multiple(folder, log, fields[:count], 24) for count in (2, 10))]
        if FLIGHT.exists():
            figures = (multiple(folder, FLIGHT, FLIGHT_FIELDS[:count], 0) for count in (2, 10))
            yield ["A real PX4 flight", "The same", *figures]

    print_table(["Format", "The bare pass", "Two columns read", "Ten"], rows())


if __name__ == "__main__":
    run_sections(__doc__, speed)
