"""Recovery, from a log and from a live tracker."""

import csv
import pickle
from pathlib import Path

import phca
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_a_live_tracker_gives_the_logs_answer_and_is_not_changed() -> None:
    model, log = phca.Model(EXAMPLES / "imu/imu.phca"), EXAMPLES / "imu/tripped-switch.csv"
    recovery = phca.recover(model, log)
    assert recovery.steps[:2] == [{"order": "open"}, {"order": "close"}]
    assert "Step 15: send order = open." in str(recovery)
    assert pickle.loads(pickle.dumps(recovery)) == recovery
    for tracker in (model.tracker(), model.belief_tracker()):
        assert tracker.recover("valid") == phca.recover(model, goal="valid")
        for row in csv.DictReader(log.read_text().splitlines()):
            tracker.step(row)
        before = tracker.report()
        assert tracker.recover().steps == recovery.steps
        assert tracker.report() == before
        assert tracker.recover(avoid="order == open").probability < 0.5


def test_an_impossible_goal_has_a_cause_and_a_part() -> None:
    recovery = phca.recover(EXAMPLES / "eo1/eo1.phca", EXAMPLES / "eo1/stuck-cover.csv")
    assert (recovery.status, recovery.prevented_by) == ("impossible", ["ali_cover.StuckShut"])
    assert recovery.partial and recovery.partial.recovery.certain


def test_a_bad_condition_is_refused() -> None:
    with pytest.raises(phca.Error, match="nearest is `valid`"):
        phca.recover(EXAMPLES / "imu/imu.phca", goal="vaild")
