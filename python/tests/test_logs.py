"""Whole logs give what the command gives."""

import io
import json
import pickle
from xml.etree import ElementTree

import pandas
import phca
import pytest
from conftest import CASES, LOG, MODEL, PROJECT, command


def assert_follows(value, keys):
    if hasattr(value, "__dataclass_fields__"):
        for key, inner in keys.items():
            assert_follows(getattr(value, key), int(inner) if key == "count" else inner)
    elif isinstance(keys, list):
        for pair in zip(value, keys, strict=True):
            assert_follows(*pair)
    else:
        assert value == keys


def test_the_camera_is_diagnosed():
    (finding,) = phca.track(MODEL, LOG)[-1].findings
    assert (finding.status, finding.noticed) == ("shown", 2)
    assert finding.causes[0].faults == ["sensor.Broken"] and finding.causes[0].probability > 0.99
    reports = phca.track(str(MODEL), str(LOG), best=3, order="history")
    assert len(reports[-1].estimates) == 3
    assert reports[-1].estimates[0].faults == [phca.Fault("sensor.Broken", since=0)]
    assert reports[-1].estimates[0].log_weight == pytest.approx(-4.771974)
    assert phca.belief(MODEL, LOG)[-1].marginals["sensor.Broken"] > 0.99


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("track", {}),
        ("track", {"order": "history"}),
        ("track", {"best": 2, "horizon": 0, "keep": 3, "report": "every"}),
        ("track", {"distinct": "trajectories", "scoring": "consistency", "report": "last"}),
        ("track", {"within": 50, "max_work": 1}),
        ("belief", {"best": 2, "keep": 2, "report": "every"}),
    ],
)
@pytest.mark.parametrize("case", ["camera", "three-switches", "random-07"])
def test_reports_are_the_commands(name, options, case):
    files = CASES / f"{case}.phca", CASES / f"{case}.csv"
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    lines = command(name, *files, *flags, "--format=json").stdout.splitlines()
    reports = getattr(phca, name)(*files, **options)
    assert lines and [report.to_json() for report in reports] == lines
    assert_follows(list(reports), [json.loads(line) for line in lines])
    assert str(reports) == command(name, *files, *flags).stdout.rstrip() or "distinct" in options


# The pump's model is written in its guide, step by step.
EXAMPLE_LOGS = sorted(log for log in PROJECT.glob("examples/*/*.csv") if log.parent.name != "pump")


@pytest.mark.filterwarnings("ignore::phca.LogWarning")
@pytest.mark.parametrize("log", EXAMPLE_LOGS, ids=lambda log: log.stem)
def test_frames_of_the_examples_read_like_their_files(log):
    model = phca.Model(log.with_name(f"{log.parent.name}.phca"))
    text = "".join(log.read_text().splitlines(keepends=True)[:40])
    reports = phca.track(model, io.StringIO(text))
    assert phca.track(model, pandas.read_csv(io.StringIO(text))) == reports
    assert_follows(list(reports), [json.loads(report.to_json()) for report in reports])


def test_alerts_are_reported(camera):
    (alert,) = phca.belief(camera, LOG, alert={"sensor.Broken": 0.9})[-1].alerts
    assert (alert.location, alert.raised) == ("sensor.Broken", True)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype({"image": "category", "volts": "float32", "order": object}),
        lambda frame: frame.set_index("time"),
        lambda frame: frame.set_index("time", drop=False),
        lambda frame: frame.set_index(["time", "image"]),
        lambda frame: frame.rename(columns=str.upper),
        lambda frame: frame.assign(time=pandas.to_timedelta(frame.time, unit="s")),
        lambda frame: frame.drop(columns="time").set_axis(pandas.to_timedelta(range(7), unit="s")),
    ],
)
def test_a_frame_in_any_shape_reads_like_the_file(camera, change):
    frame = change(pandas.read_csv(LOG))
    before = frame.copy()
    assert phca.track(camera, frame) == phca.track(camera, LOG)
    assert frame.equals(before)


def test_an_index_of_dates_is_the_time(camera):
    frame = pandas.read_csv(LOG).drop(columns="time")
    last = phca.track(camera, frame.set_axis(pandas.date_range("2024-03-01", periods=7)))[-1]
    assert (last.step, last.time) == (6, "2024-03-07")
    assert "step 6 (2024-03-07)" in str(last)


def test_a_narrow_float_on_a_threshold_takes_the_upper_value():
    model = phca.Model.parse("observe high: bool bands [4.7]; holds high;")
    frame = pandas.DataFrame({"high": [4.7, None], "remark": 'a,"b"\nc'})
    for dtype in ("float32", "Float32", "float64"):
        with pytest.warns(phca.LogWarning, match="remark"):
            reports = phca.track(model, frame.astype({"high": dtype}), report="every")
        assert [report.status for report in reports] == ["explained"] * 2


def test_an_empty_row_of_a_frame_is_a_step(camera):
    with pytest.warns(phca.LogWarning, match="having no column: `order`, `image`"):
        assert phca.track(camera, pandas.DataFrame({"volts": [0, None, None]}))[-1].step == 2


@pytest.mark.filterwarnings("ignore::phca.LogWarning")
def test_a_quality_column_empties_bad_rows_or_is_ignored(tmp_path):
    model = phca.Model.parse("observe volts: number; observe amps: number;")
    frame = pandas.DataFrame({"volts": [9, 0], "amps": [2, 0], "quality": ["good", "bad"]})
    frame.to_csv(tmp_path / "log.csv", index=False)
    for log in (frame, tmp_path / "log.csv"):
        with pytest.raises(phca.Error, match=r"quality.column"):
            phca.track(model, log)
        assert phca.track(model, log, quality_column="quality")[-1].step == 1
        assert phca.rows(model, log, quality_column="quality")["volts"] == [9, None]
        assert phca.rows(model, log, quality_column="none")["volts"] == [9, 0]
        with pytest.raises(phca.Error, match="qualty"):
            phca.rows(model, log, quality_column="qualty")


def test_several_logs_are_merged_by_time(camera):
    frame = pandas.read_csv(LOG)
    parts = [frame[["time", "order"]].dropna(), frame[["time", "volts", "image"]]]
    assert phca.track(camera, parts) == phca.track(camera, LOG)


def test_results_become_frames(camera):
    reports = phca.track(camera, LOG, best=2)
    assert reports.to_frame().query("estimate == 0").faults.tolist() == [
        "",
        "battery.Low",
        "sensor.Broken",
    ]
    fault = reports[-1:].to_frame("faults").iloc[0]
    assert (fault.step, fault.location, fault.since) == (6, "sensor.Broken", 0)
    found = reports[-1:].to_frame("findings").set_index("location").loc["sensor.Broken"]
    assert (found.standing, found.earliest, found.probability > 0.99) == ("shown", 0, True)
    marginals = phca.belief(camera, LOG, report="every").to_frame("marginals")
    table = marginals.pivot(index="step", columns="location", values="probability")
    assert table["sensor.Broken"].iloc[[0, -1]].tolist() == pytest.approx([0.01, 1], abs=1e-2)
    assert reports[:0].to_frame().empty


def test_errors_have_the_commands_message_and_lose_no_report(tmp_path):
    bad_log, bad_model = tmp_path / "bad.csv", tmp_path / "bad.phca"
    bad_log.write_text(LOG.read_text() + "7,,0.0,vaild\n")
    bad_model.write_text("observe volts: Powr;")
    stuck = tmp_path / "stuck.phca"
    stuck.write_text("observe volts: bool bands [1]; holds false;")
    for files in [(bad_model, LOG), ("no.phca", LOG), (MODEL, "no.csv"), (MODEL, bad_log)]:
        with pytest.raises(phca.Error) as caught:
            phca.track(*files)
        assert str(caught.value) == command("track", *files).stderr.rstrip()
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.reports == phca.track(MODEL, LOG)
    with pytest.warns(phca.LogWarning, match="vaild"):
        assert phca.track(MODEL, bad_log, keep_going=True)[-1].step == 7
    with pytest.warns(phca.LogWarning), pytest.raises(phca.Error) as caught:
        phca.track(stuck, LOG)
    assert command("track", stuck, LOG).stderr.rstrip().endswith(f"\n{caught.value}")


@pytest.mark.parametrize(
    "options",
    [{"best": 0}, {"best": -1}, {"horizon": 1.5}, {"distinct": "fault"}, {"scoring": "best"}],
)
def test_a_bad_option_is_named(camera, options):
    with pytest.raises(phca.Error, match=f"`{next(iter(options))}`"):
        phca.track(camera, LOG, **options)


def test_a_wrong_call_is_a_type_error(camera):
    with pytest.raises(TypeError, match="'horizon'"):
        phca.belief(camera, LOG, horizon=3)
    with pytest.raises(TypeError, match="not int"):
        phca.track(camera, 3)


def test_results_draw_themselves_and_keep_text_as_text(camera):
    frame = pandas.read_csv(LOG).assign(time="<b>noon")
    for run in (phca.track, phca.belief):
        page = ElementTree.fromstring(f"<p>{run(camera, frame, report='every')._repr_html_()}</p>")
        assert "step 6 (<b>noon)" in page.find("pre").text
        lanes = {lane[0].text: lane.findall(".//rect") for lane in page.iter("tr")}
        bar = lanes["sensor.Broken"][-1].attrib
        assert (bar["x"], bar["width"], bar["opacity"]) == ("514.3", "85.7", "1.0")


def test_a_proof_is_in_the_report_only_when_it_is_asked_for():
    proven, plain = phca.track(MODEL, LOG, prove=True)[-1], phca.track(MODEL, LOG)[-1]
    assert (proven.proven, proven.upper_bound) == (True, proven.estimates[0].log_weight)
    assert (plain.proven, plain.upper_bound) == (None, None)
