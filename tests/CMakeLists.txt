find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(dfsim_tests ${test_sources})
dfsim_unite_folders(dfsim_tests ${test_sources})
target_link_libraries(dfsim_tests PRIVATE dfsim_studies GTest::gmock GTest::gtest_main)
# Test code gains nothing from optimisation, and builds in half the time without it.
target_compile_options(dfsim_tests PRIVATE -O0)
target_compile_definitions(dfsim_tests PRIVATE DFSIM_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
gtest_discover_tests(dfsim_tests DISCOVERY_MODE PRE_TEST)

# Debian's h5py and PyYAML belong to the system's interpreter, whatever else is on the path.
find_program(DFSIM_PYTHON python3 HINTS /usr/bin REQUIRED)
file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS *_test.py)
foreach(file IN LISTS python_tests)
  get_filename_component(name "${file}" NAME_WE)
  add_test(NAME Python.${name} COMMAND ${DFSIM_PYTHON} "${file}")
  set_tests_properties(Python.${name} PROPERTIES ENVIRONMENT "DFSIM=$<TARGET_FILE:dfsim>")
endforeach()
