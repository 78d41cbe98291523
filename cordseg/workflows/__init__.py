"""The workflows that this package has. Each ties a method to its readers, its report and its cohort tables."""

from cordseg.errors import RefusedError
from cordseg.workflow import AnyWorkflow
from cordseg.workflows.cervical import Cervical
from cordseg.workflows.dti import Dti

CERVICAL, DTI = Cervical(), Dti()
WORKFLOWS: dict[str, AnyWorkflow] = {CERVICAL.name: CERVICAL, DTI.name: DTI}


def workflow_named(name: str) -> AnyWorkflow:
    if name not in WORKFLOWS:
        raise RefusedError(f"The workflow must be one of {', '.join(WORKFLOWS)}, not {name!r}.")
    return WORKFLOWS[name]
