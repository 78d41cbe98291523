# Stands in for a Slicer build. It stages the listed files in one folder, as Slicer's macros do, and runs tests on the
# host. HOST_PYTHON is an interpreter that has slicer-core and PySide6.

set(BUILD_TESTING ON)
enable_testing()
set(HOST_MODULES ${CMAKE_BINARY_DIR}/qt-scripted-modules)

set(Slicer_USE_FILE ${CMAKE_BINARY_DIR}/nothing.cmake)
set(Slicer_EXTENSION_GENERATE_CONFIG ${Slicer_USE_FILE})
set(Slicer_EXTENSION_CPACK ${CMAKE_BINARY_DIR}/package.cmake)
file(WRITE ${Slicer_USE_FILE} "")
file(WRITE ${Slicer_EXTENSION_CPACK} [[
foreach(name HOMEPAGE CONTRIBUTORS DESCRIPTION ICONURL SCREENSHOTURLS DEPENDS LICENSE_FILE README_FILE)
  file(APPEND ${CMAKE_BINARY_DIR}/metadata.txt "${name}=${EXTENSION_${name}}\n")
endforeach()
]])

function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(MY "WITH_GENERIC_TESTS" "NAME" "SCRIPTS;RESOURCES" ${ARGN})
  if(MY_UNPARSED_ARGUMENTS OR NOT MY_NAME)
    message(FATAL_ERROR "Bad arguments: ${ARGN}")
  endif()
  foreach(file IN LISTS MY_SCRIPTS MY_RESOURCES)
    get_property(staged GLOBAL PROPERTY HOST_STAGED)
    if(file IN_LIST staged)
      message(FATAL_ERROR "Two modules install ${file}")
    endif()
    set_property(GLOBAL APPEND PROPERTY HOST_STAGED ${file})
    configure_file(${file} ${HOST_MODULES}/${file} COPYONLY)
  endforeach()
endfunction()

function(slicer_add_python_unittest)
  cmake_parse_arguments(MY "" "SCRIPT" "" ${ARGN})
  get_filename_component(name ${MY_SCRIPT} NAME_WE)
  add_test(
    NAME py_${name}
    COMMAND ${HOST_PYTHON} -m Testing.host ${HOST_MODULES} "run_unit_tests('${name}')"
    WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}
    )
endfunction()
