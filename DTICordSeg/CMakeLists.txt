set(MODULE_NAME DTICordSeg)

set(MODULE_PYTHON_SCRIPTS
  ${MODULE_NAME}.py
  ${MODULE_NAME}Lib/__init__.py
  ${MODULE_NAME}Lib/findings.py
  ${MODULE_NAME}Lib/handles.py
  ${MODULE_NAME}Lib/logic.py
  ${MODULE_NAME}Lib/pictures.py
  ${MODULE_NAME}Lib/selftest.py
  ${MODULE_NAME}Lib/widget.py
  )

set(MODULE_PYTHON_RESOURCES
  Resources/Icons/${MODULE_NAME}.png
  Resources/Icons/DTIContusedPhantom.png
  Resources/Icons/DTIControlPhantom.png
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
