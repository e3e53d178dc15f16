"""Model-based diagnosis: what is wrong with a machine, and since when.

    reports = phca.track("camera.phca", "camera.csv", best=3)
    fault = reports[-1].estimates[0].faults[0]
    print(fault.location, fault.since)

`track` and `belief` take whole logs. A `Model` makes a `Tracker` that takes a row at a time.
`recover` finds the commands that restore the machine.

A report has findings, which are the problems that the readings point to, and estimates, which are
candidate answers for the whole machine, best first. An estimate is a set of faults. With
`order="history"` it is a history, a sequence of states, and from `belief` it is one state.
"""

from ._batch import belief, recover, report, track
from ._learning import Evaluation, Example, Fitted, FittedNumber, Label, evaluate, fit, rows
from ._model import Model, Tracker, Update
from ._native import VERSION, Error, LogWarning
from ._pictures import Drawing, Page
from ._recovery import Branch, Partial, Recovery
from ._report import Alert, Ambiguity, Cause, Estimate, Fault, Finding, Latent, Report
from ._reports import Reports

__version__: str = VERSION

__all__ = [
    "Alert",
    "Ambiguity",
    "Branch",
    "Cause",
    "Drawing",
    "Error",
    "Estimate",
    "Evaluation",
    "Example",
    "Fault",
    "Finding",
    "Fitted",
    "FittedNumber",
    "Label",
    "Latent",
    "LogWarning",
    "Model",
    "Page",
    "Partial",
    "Recovery",
    "Report",
    "Reports",
    "Tracker",
    "Update",
    "belief",
    "evaluate",
    "fit",
    "recover",
    "report",
    "rows",
    "track",
]

# Pickles then name `phca.Report`, and stay readable if a class moves to another file.
for _name in __all__:
    globals()[_name].__module__ = __name__
