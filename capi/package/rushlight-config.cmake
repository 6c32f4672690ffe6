# The targets of `find_package(rushlight)`:
#   rushlight::rushlight   the static library
#   rushlight::shared      the shared library, if one was built
#   rushlight::executorch  the ExecuTorch adapter, which is compiled into your target, and the static library

if(TARGET rushlight::rushlight)
  return()
endif()
get_filename_component(_rushlight "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(rushlight::rushlight STATIC IMPORTED)
set_target_properties(rushlight::rushlight PROPERTIES
  IMPORTED_LOCATION "${_rushlight}/lib/librushlight_c.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_rushlight}/include"
  INTERFACE_LINK_LIBRARIES "$<$<PLATFORM_ID:Linux>:pthread;m>;${CMAKE_DL_LIBS}")

set(_rushlight_shared "${_rushlight}/lib/librushlight_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
if(EXISTS "${_rushlight_shared}")
  add_library(rushlight::shared SHARED IMPORTED)
  set_target_properties(rushlight::shared PROPERTIES
    IMPORTED_LOCATION "${_rushlight_shared}"
    INTERFACE_INCLUDE_DIRECTORIES "${_rushlight}/include")
endif()

add_library(rushlight::executorch INTERFACE IMPORTED)
set_target_properties(rushlight::executorch PROPERTIES
  INTERFACE_SOURCES "${_rushlight}/share/rushlight/executorch/adapter.cpp"
  INTERFACE_COMPILE_FEATURES cxx_std_17
  INTERFACE_LINK_LIBRARIES rushlight::rushlight)

unset(_rushlight)
unset(_rushlight_shared)
