"""What the evaluate stage sets beside each task's model."""

from pathlib import Path
from typing import Protocol

from vection.core.tasks import Figures, Predict
from vection.data.manifest import Manifest
from vection.evaluation import driving, flow, sceneflow
from vection.evaluation.report.page import Findings
from vection.params.schema import Params


class Evaluation(Protocol):
    MEANINGS: dict[str, str]
    """What each figure is, for the report."""

    def baselines(self, trained_on: Manifest) -> dict[str, Predict]: ...

    def findings(
        self, predict_batch: Predict, trained_on: Manifest, figures: Figures, params: Params, folder: Path
    ) -> Findings: ...


EVALUATIONS: dict[str, Evaluation] = {"flow": flow, "sceneflow": sceneflow, "driving": driving}
