set(MODULE_NAME CervicalCordSeg)

set(MODULE_PYTHON_SCRIPTS
  ${MODULE_NAME}.py
  ${MODULE_NAME}Lib/__init__.py
  ${MODULE_NAME}Lib/axial.py
  ${MODULE_NAME}Lib/edits.py
  ${MODULE_NAME}Lib/findings.py
  ${MODULE_NAME}Lib/handles.py
  ${MODULE_NAME}Lib/levels.py
  ${MODULE_NAME}Lib/logic.py
  ${MODULE_NAME}Lib/markers.py
  ${MODULE_NAME}Lib/outlines.py
  ${MODULE_NAME}Lib/panels.py
  ${MODULE_NAME}Lib/review.py
  ${MODULE_NAME}Lib/sagittal.py
  ${MODULE_NAME}Lib/section_panel.py
  ${MODULE_NAME}Lib/sections.py
  ${MODULE_NAME}Lib/selftest.py
  ${MODULE_NAME}Lib/tools.py
  ${MODULE_NAME}Lib/widget.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/${MODULE_NAME}.png
  Resources/Icons/CervicalPhantom.png
  )

slicerMacroBuildScriptedModule(
  NAME ${MODULE_NAME}
  SCRIPTS ${MODULE_PYTHON_SCRIPTS}
  RESOURCES ${MODULE_PYTHON_RESOURCES}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT ${MODULE_NAME}.py)
endif()
