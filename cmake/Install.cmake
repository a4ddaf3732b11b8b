# `cmake --install`, the package for find_package(dfsim), and the two Debian packages of `cpack`.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The program holds its presets and measurements. These copies, laid out as in the checkout, are there to be
# read and built on.
set(shared "${CMAKE_INSTALL_DATADIR}/dfsim")
install(TARGETS dfsim COMPONENT program)
install(FILES README.md CHANGELOG.md CITATION.cff LICENSE DESTINATION "${shared}" COMPONENT program)
foreach(folder IN ITEMS docs arch/systems arch/software graph/models scenarios/examples studies/validation/measurements)
  install(DIRECTORY "${folder}/" DESTINATION "${shared}/${folder}" COMPONENT program)
endforeach()

# The notices of all that is compiled into the program.
set(notices "${CMAKE_INSTALL_DOCDIR}")
install(FILES LICENSE DESTINATION "${notices}" RENAME copyright COMPONENT program)
install(FILES NOTICE DESTINATION "${notices}" COMPONENT program)
file(GLOB page_notices RELATIVE "${page_packages}" "${page_packages}/*/LICENSE")
foreach(notice IN LISTS page_notices)
  cmake_path(GET notice PARENT_PATH package)
  install(FILES "${page_packages}/${notice}" DESTINATION "${notices}/vega" RENAME "${package}.txt"
          COMPONENT program)
endforeach()

# dfsim::dfsim reads and runs scenarios and studies, and dfsim::cli is the whole command line.
get_directory_property(libraries dfsim_libraries)
set(include_folder "${CMAKE_INSTALL_INCLUDEDIR}/dfsim")
foreach(library IN LISTS libraries)
  string(REPLACE "dfsim_" "" name "${library}")
  string(REPLACE "studies" "dfsim" name "${name}")
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
  add_library(dfsim::${name} ALIAS ${library})
endforeach()
install(TARGETS ${libraries} EXPORT dfsim ARCHIVE COMPONENT library INCLUDES DESTINATION "${include_folder}")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     base/*.h arch/*.h graph/*.h mapping/*.h sim/*.h scenarios/*.h studies/*.h)
foreach(header IN LISTS headers ITEMS tools/cli/command_line.h)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES "${header}" DESTINATION "${include_folder}/${folder}" COMPONENT library)
endforeach()

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/dfsim")
write_basic_package_version_file(dfsim-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT dfsim NAMESPACE dfsim:: FILE Targets.cmake DESTINATION "${package_folder}" COMPONENT library)
install(FILES cmake/dfsim-config.cmake cmake/Dependencies.cmake "${PROJECT_BINARY_DIR}/dfsim-config-version.cmake"
        DESTINATION "${package_folder}" COMPONENT library)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The dfsim maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME dfsim)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The program, with its presets, measurements, examples and manual.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libdfsim-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The static libraries, their headers and the CMake package.")
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS "dfsim (= ${PROJECT_VERSION})" pkg-config libboost-graph-dev
       libcli11-dev libcminpack-dev libcsv-dev libeigen3-dev libfmt-dev libhdf5-dev libicu-dev libisal-dev
       libsimgrid-dev libyaml-cpp-dev nlohmann-json3-dev)
include(CPack)
