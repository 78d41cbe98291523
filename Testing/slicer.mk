# The Slicer modules' tests. The Makefile that includes this defines $(PYTHON), the interpreter of its .venv.

# Offscreen rendering for VTK, and what PySide6 links to.
SYSTEM_LIBRARIES = libosmesa6 libegl1 libgl1 libglib2.0-0 libdbus-1-3 libxkbcommon0 libfontconfig1 fonts-dejavu-core
SHARED_OBJECTS = libOSMesa.so.8 libEGL.so.1 libGL.so.1 libglib-2.0.so.0 libdbus-1.so.3 libxkbcommon.so.0 libfontconfig.so.1

# `make test` has Slicer 5.12's core; `make test-next-core` runs the same tests with a later one, on Python 3.12.
NEXT_CORE = slicer-core==5.13.31053.0
NEXT_VENV = .venv/next-core
PYTHON312 ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.12*/bin/python3.12) python3.12)

.PHONY: system-libraries test-staged test-next-core test-slicer slicer-pictures time-slicer

system-libraries:
	@if $(PYTHON) -c 'import ctypes, sys; [ctypes.CDLL(name) for name in sys.argv[1:]]' $(SHARED_OBJECTS) 2>/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && apt-get install -y -qq --no-install-recommends $(SYSTEM_LIBRARIES); \
	else \
		echo "The Slicer tests need these Debian packages, or their equivalents:"; \
		echo "  sudo apt-get install $(SYSTEM_LIBRARIES)"; exit 1; \
	fi

test-staged: system-libraries
	$(PYTHON) -m pytest Testing/slicer/test_extension.py

$(NEXT_VENV)/made: pyproject.toml Testing/slicer.mk
	$(PYTHON312) -m venv $(NEXT_VENV)
	$(NEXT_VENV)/bin/python -m pip install -q "pip>=25.1"
	$(NEXT_VENV)/bin/python -m pip install -q -e ".[bruker,cluster]" --group test $(NEXT_CORE)
	touch $@

test-next-core: system-libraries $(NEXT_VENV)/made
	$(NEXT_VENV)/bin/python -m pytest $(TWO_CORES)

IN_SLICER = @test -n "$(SLICER)" || { echo "Name the application: make $@ SLICER=/path/to/Slicer"; exit 1; }; \
	$(2) "$(SLICER)" --no-splash --testing --python-script "$(CURDIR)/$(1)" \
	--additional-module-paths "$(CURDIR)/CervicalCordSeg" "$(CURDIR)/DTICordSeg"

# TESTS="plot worklist" runs only the tests whose names hold one of those words.
test-slicer:
	$(call IN_SLICER,Testing/in_slicer.py)

slicer-pictures:
	$(call IN_SLICER,Testing/in_slicer.py,TESTS=Tutorials PICTURES="$(CURDIR)/Resources/Screenshots")

time-slicer:
	$(call IN_SLICER,benchmarks/slicer_review.py)
