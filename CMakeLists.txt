cmake_minimum_required(VERSION 3.28.0...3.28.0 FATAL_ERROR)

project(SpinalCordSeg)

# The repository's address stands only in the Extensions Index entry, as scm_url.
file(READ SpinalCordSeg.json index_entry)
string(JSON repository GET "${index_entry}" scm_url)
string(REGEX REPLACE "\\.git$" "" repository "${repository}")

set(EXTENSION_HOMEPAGE "${repository}")
set(EXTENSION_CONTRIBUTORS "The SpinalCordSeg contributors")
set(EXTENSION_DESCRIPTION "Segments and measures the spinal cord on cervical T2 MRI, and on diffusion MRI of injured mouse cord.")
set(EXTENSION_ICONURL "${repository}/raw/main/Resources/SpinalCordSeg.png")
set(EXTENSION_SCREENSHOTURLS "${repository}/raw/main/Resources/Screenshots/cervical-review.png ${repository}/raw/main/Resources/Screenshots/cervical-measure.png ${repository}/raw/main/Resources/Screenshots/dti-review.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# The whole Python package is installed beside the modules.
file(GLOB_RECURSE package_scripts RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS cordseg/*.py)
file(GLOB_RECURSE package_data RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS cordseg/*.npz cordseg/*.js)
slicerMacroBuildScriptedModule(NAME cordseg SCRIPTS ${package_scripts} RESOURCES ${package_data})

add_subdirectory(CervicalCordSeg)
add_subdirectory(DTICordSeg)
## NEXT_MODULE

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
