"""Models, plans, and rows fed one at a time."""

import copy
import csv
import pickle
import shutil

import numpy
import pandas
import phca
import pytest
from conftest import LOG, MODEL, PROJECT, command

ROWS = list(csv.DictReader(LOG.read_text().splitlines()))


def test_a_model_describes_itself(camera):
    assert camera.faults == ["battery.Low", "camera.Broken", "sensor.Broken"]
    assert camera.readings["volts"] == ["zero", "nominal"]
    assert list(camera.commands) == ["order"]
    assert (camera.scoring, camera.warnings) == ("likelihood", [])
    assert phca.Model(camera, scoring="consistency").scoring == "consistency"
    assert phca.Model.parse(MODEL.read_text()).faults == camera.faults
    with pytest.raises(phca.Error, match=r"use `Model\.parse`"):
        phca.Model(MODEL.read_text())


def test_models_and_results_pickle_without_their_files(tmp_path):
    model = phca.Model(shutil.copy(MODEL, tmp_path), scoring="consistency")
    (tmp_path / MODEL.name).unlink()
    reports = phca.track(model, LOG)
    for thing in (model, reports, reports[-1], phca.belief(model, LOG)):
        assert pickle.loads(pickle.dumps(thing)) == thing
    assert phca.track(pickle.loads(pickle.dumps(model)), LOG) == reports


def test_plans_pass_between_python_and_the_command(camera, tmp_path):
    ours, theirs = tmp_path / "ours.plan", tmp_path / "theirs.plan"
    camera.save(ours)
    assert command("compile", MODEL, "-o", theirs).returncode == 0
    assert ours.read_bytes() == theirs.read_bytes()
    assert phca.track(theirs, LOG) == phca.track(camera, LOG)
    ours.write_bytes(theirs.read_bytes()[:-9])
    with pytest.raises(phca.Error, match="damaged"):
        phca.Model(ours)


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [{key: cell for key, cell in row.items() if cell} for row in ROWS],
        [dict(sorted(row.items(), reverse=i % 2 == 0)) for i, row in enumerate(ROWS)],
        [row | {"volts": numpy.float32(row["volts"])} for row in ROWS],
        [row | {"volts": 0, "order": row["order"] or None} for row in ROWS],
        pandas.read_csv(LOG).to_dict("records"),
        [row for _, row in pandas.read_csv(LOG).convert_dtypes().iterrows()],
    ],
)
def test_rows_one_at_a_time_give_the_whole_logs_reports(camera, rows):
    for tracker, run in [(camera.tracker, phca.track), (camera.belief_tracker, phca.belief)]:
        tracker = tracker(best=3)
        assert tracker.report().estimates == []
        reported = [tracker.report().estimates for row in rows if tracker.step(row).changed]
        assert reported == [report.estimates for report in run(camera, LOG, best=3)]


def test_a_bool_takes_any_spelling():
    model = phca.Model.parse("observe lit: bool; holds lit;")
    values = [True, 1, 1.0, "TRUE", numpy.True_, False, 0, 0.0, "false", numpy.False_]
    statuses = [model.tracker().step({"lit": value}).status for value in values]
    assert statuses == ["explained"] * 5 + ["unexplained"] * 5


def test_a_refused_row_takes_no_step(camera):
    tracker = camera.tracker()
    for _ in range(2):
        with pytest.raises(phca.Error, match="did you mean `valid`"):
            tracker.step({"volts": 12.0, "image": "vaild"})
    assert tracker.step({}) == phca.Update(0, "explained", True)


def test_an_unknown_name_is_warned_of_once(camera):
    tracker = camera.tracker()
    with pytest.warns(phca.LogWarning, match="'vots'") as caught:
        tracker.step({"vots": 0})
        tracker.step({"image": "pending", "vots": 0})
    assert [warning.filename for warning in caught] == [__file__]


def test_a_tracker_is_copied_in_the_middle_of_a_run(camera):
    for tracker in (camera.tracker(scoring="consistency"), camera.belief_tracker()):
        for row in ROWS[:4]:
            tracker.step(row)
        trackers = [tracker, copy.copy(tracker), pickle.loads(pickle.dumps(tracker))]
        for row in ROWS[4:]:
            assert len({one.step(row) for one in trackers}) == 1
        assert len({one.report().to_json() for one in trackers}) == 1


def test_drawings_and_pages_are_the_commands(camera, tmp_path):
    assert camera._repr_svg_() == command("draw", MODEL).stdout
    assert camera.draw("Sensor")._repr_svg_() == command("draw", MODEL, "--component=Sensor").stdout
    page = phca.report(camera, LOG, best=3)
    page.save(tmp_path / "run.html")
    assert (tmp_path / "run.html").read_text() == command("report", MODEL, LOG, "--best=3").stdout
    assert "sensor.Broken" in page._repr_html_() and "<script" not in page._repr_html_()


@pytest.mark.parametrize(
    "path", sorted((PROJECT / "python/tests/pickles").glob("*.pickle")), ids=lambda it: it.stem
)
def test_a_tracker_that_an_earlier_release_pickled_goes_on(path):
    """Each holds a model, a tracker halfway through a log, and the rows before and after."""
    model, kind, tracker, before, after = pickle.loads(path.read_bytes())
    unbroken = getattr(model, kind)()
    for row in before:
        unbroken.step(row)
    for row in after:
        assert tracker.step(row).step == unbroken.step(row).step
        ours, theirs = tracker.report(), unbroken.report()
        assert ours.estimates[0].faults == theirs.estimates[0].faults
        assert ours.marginals == pytest.approx(theirs.marginals)
    assert [fault.location for fault in ours.estimates[0].faults] == ["tank.Leaking"]
