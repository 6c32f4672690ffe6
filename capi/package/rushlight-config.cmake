# The targets of `find_package(rushlight)`:
#   rushlight::rushlight   the static library, or the shared one if only that was built
#   rushlight::shared      the shared library, if one was built
#   rushlight::executorch  the ExecuTorch adapter, which is compiled into your target, and rushlight::rushlight

if(TARGET rushlight::rushlight)
  return()
endif()
get_filename_component(_rushlight "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(MSVC)
  set(_rushlight_static "${_rushlight}/lib/rushlight_c.lib")
  set(_rushlight_import "${_rushlight}/lib/rushlight_c.dll.lib")
else()
  set(_rushlight_static "${_rushlight}/lib/librushlight_c.a")
  set(_rushlight_import "${_rushlight}/lib/librushlight_c.dll.a")
endif()
if(WIN32)
  set(_rushlight_shared "${_rushlight}/bin/rushlight_c.dll")
else()
  set(_rushlight_shared "${_rushlight}/lib/librushlight_c${CMAKE_SHARED_LIBRARY_SUFFIX}")
endif()

if(EXISTS "${_rushlight_shared}")
  add_library(rushlight::shared SHARED IMPORTED)
  set_target_properties(rushlight::shared PROPERTIES
    IMPORTED_LOCATION "${_rushlight_shared}"
    INTERFACE_INCLUDE_DIRECTORIES "${_rushlight}/include")
  if(WIN32)
    set_target_properties(rushlight::shared PROPERTIES IMPORTED_IMPLIB "${_rushlight_import}")
  elseif(APPLE)
    set_target_properties(rushlight::shared PROPERTIES IMPORTED_SONAME "@rpath/librushlight_c.dylib")
  endif()
endif()

if(EXISTS "${_rushlight_static}")
  # It leaves out the system's libraries that Rust's standard library calls.
  add_library(rushlight::rushlight STATIC IMPORTED)
  set_target_properties(rushlight::rushlight PROPERTIES
    IMPORTED_LOCATION "${_rushlight_static}"
    INTERFACE_INCLUDE_DIRECTORIES "${_rushlight}/include"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
  set_property(TARGET rushlight::rushlight APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    "$<$<PLATFORM_ID:Linux>:pthread;m>"
    "$<$<PLATFORM_ID:Android>:m>"
    "$<$<PLATFORM_ID:Windows>:bcrypt;dbghelp;ntdll;ole32;shell32;userenv;ws2_32>")
elseif(TARGET rushlight::shared)
  add_library(rushlight::rushlight INTERFACE IMPORTED)
  set_target_properties(rushlight::rushlight PROPERTIES INTERFACE_LINK_LIBRARIES rushlight::shared)
else()
  set(rushlight_FOUND FALSE)
  set(rushlight_NOT_FOUND_MESSAGE "${_rushlight} has no rushlight_c library for this platform")
  return()
endif()

add_library(rushlight::executorch INTERFACE IMPORTED)
set_target_properties(rushlight::executorch PROPERTIES
  INTERFACE_SOURCES "${_rushlight}/share/rushlight/executorch/adapter.cpp"
  INTERFACE_COMPILE_FEATURES cxx_std_17
  INTERFACE_LINK_LIBRARIES rushlight::rushlight)

unset(_rushlight)
unset(_rushlight_import)
unset(_rushlight_shared)
unset(_rushlight_static)
