# The report page.

set(page_source "${PROJECT_SOURCE_DIR}/tools/report/page")
set(page_build "${PROJECT_BINARY_DIR}/report")
set(page_packages "${page_build}/node_modules")
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS "${page_source}/src/*")
list(APPEND page_files "${page_source}/package-lock.json")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

# Vega and esbuild are installed into the build folder, again whenever the lock file changes.
file(SHA256 "${page_source}/package-lock.json" page_lock)
if(NOT EXISTS "${page_packages}/.${page_lock}")
  find_program(NPM npm REQUIRED)
  file(COPY "${page_source}/package.json" "${page_source}/package-lock.json" DESTINATION "${page_build}")
  execute_process(COMMAND "${NPM}" ci --omit=dev --ignore-scripts --no-audit --no-fund --loglevel=error
                  WORKING_DIRECTORY "${page_build}" COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH "${page_packages}/.${page_lock}")
endif()

function(assemble_page output)
  execute_process(COMMAND "${page_packages}/.bin/esbuild" main.js --bundle --minify --log-level=warning
                  WORKING_DIRECTORY "${page_source}/src" OUTPUT_VARIABLE SCRIPT COMMAND_ERROR_IS_FATAL ANY)
  file(READ "${page_source}/src/page.css" STYLE)
  file(READ "${page_packages}/vega/build/vega.min.js" VEGA)
  string(REGEX REPLACE "//# sourceMappingURL=[^\n]*" "" VEGA "${VEGA}")

  # Vega's bundle holds its dependencies too. Many of them have the same notice.
  file(GLOB notices "${page_packages}/*/LICENSE")
  list(FILTER notices INCLUDE REGEX "node_modules/(vega|d3-|delaunator|internmap|robust-|topojson)[^/]*/LICENSE$")
  set(LICENCES "")
  foreach(notice IN LISTS notices)
    file(READ "${notice}" text)
    string(FIND "${LICENCES}" "${text}" found)
    if(found EQUAL -1)
      cmake_path(GET notice PARENT_PATH folder)
      cmake_path(GET folder FILENAME package)
      string(APPEND LICENCES "\n[${package}]\n${text}")
    endif()
  endforeach()
  string(REPLACE "<" "&lt;" LICENCES "${LICENCES}")

  # The one slot that dfsim fills when it runs.
  set(DATA "@DATA@")
  configure_file("${page_source}/src/page.html" "${output}" @ONLY)
endfunction()
assemble_page("${page_build}/page.html")

dfsim_library(dfsim_report FOLDERS tools/report USES dfsim_studies)
dfsim_embed(dfsim_report embedded_page "${page_build}/page.html")

