"""Opens each module and runs its self-test inside the Slicer application. See `make test-slicer`."""

from pathlib import Path

import slicer
import slicer.packaging

checkout = Path(slicer.util.modulePath("CervicalCordSeg")).parents[1]
requirements = slicer.packaging.load_requirements(checkout / "cordseg" / "mrml" / "requirements.txt")
slicer.packaging.pip_ensure(requirements, prompt_install=False, prompt_restart=False, skip_in_testing=False)
for name in ("CervicalCordSeg", "DTICordSeg"):
    slicer.util.selectModule(name)
    slicer.selfTests[name]()
