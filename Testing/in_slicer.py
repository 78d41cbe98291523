"""Opens each module and runs its self-test inside the Slicer application. See `make test-slicer`."""

import slicer

for name in ("CervicalCordSeg", "DTICordSeg"):
    slicer.util.selectModule(name)
    slicer.selfTests[name]()
