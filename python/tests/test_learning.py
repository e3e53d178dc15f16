"""Numeric readings, and fitting and scoring them."""

import pickle
from pathlib import Path

import pandas
import phca
import pytest

TEXT = """const sag = 4;
observe volts: number;
component Supply(out volts: number) {
  start Good;
  mode Good { holds volts ~ normal(fit(20), fit(1)); goto Sagging @ 1e-4; }
  fault Sagging { holds volts ~ normal(24 - sag, 1); }
}
part supply = Supply(volts);
"""


def run(onset: int) -> pandas.DataFrame:
    volts = [(24 if row < onset else 20) + 0.2 * (row % 3 - 1) for row in range(60)]
    return pandas.DataFrame({"time": [row / 2 for row in range(60)], "volts": volts})


def test_a_model_is_fitted_to_frames_and_scored(tmp_path: Path) -> None:
    examples = [phca.Example(run(30), [phca.Label("supply", start=15)]), phca.Example(run(60))]
    fitted = phca.fit(phca.Model.parse(TEXT), examples)
    assert [number.value for number in fitted.numbers] == pytest.approx([24, 0.17], abs=0.01)
    assert "center of volts" in str(fitted)
    fitted.save(tmp_path / "fitted.phca")
    for model in (fitted.model, tmp_path / "fitted.phca"):
        scores = phca.evaluate(model, examples)
        assert (scores.right, scores.false_alarms, scores.median_delay) == (1, 0, 0)
    assert phca.evaluate(phca.Model.parse(TEXT), examples, folds=2).validation == {"folds": 2}


def test_a_labels_file_names_the_logs(tmp_path: Path) -> None:
    run(30).to_csv(tmp_path / "a.csv", index=False)
    (tmp_path / "labels.csv").write_text("log,fault,from,until\na.csv,supply.Sagging,15,\n")
    for logs in ([], [tmp_path / "a.csv"]):
        fitted = phca.fit(phca.Model.parse(TEXT), logs, labels=tmp_path / "labels.csv")
        assert fitted.numbers[0].value == pytest.approx(24)


def test_rows_show_residuals() -> None:
    frame = pandas.DataFrame(phca.rows(phca.Model.parse(TEXT), run(1)))
    assert list(frame.iloc[1]) == [0.5, 20, 20, 0]


def test_a_tracker_takes_numbers_and_constants_can_be_set() -> None:
    fitted = phca.fit(phca.Model.parse(TEXT), run(60)).model
    assert fitted.readings == {"volts": []}
    for sag, wanted in ((4, ["supply.Sagging"]), (-100, [])):
        tracker = phca.Model(fitted, constants={"sag": sag}).tracker()
        for volts in (24.0, 22.5, None):
            tracker = pickle.loads(pickle.dumps(tracker))
            tracker.step({"volts": volts})
        assert [fault.location for fault in tracker.report().estimates[0].faults] == wanted
    with pytest.raises(phca.Error, match="no constant `slag`"):
        phca.Model(fitted, constants={"slag": 1})
