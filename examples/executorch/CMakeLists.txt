cmake_minimum_required(VERSION 3.19)
project(rushlight_executorch_example CXX)

find_package(executorch 1.6 REQUIRED)
find_package(rushlight 0.1 REQUIRED)

# ExecuTorch's runtime and its threads, and none of its kernels. From CMake 3.28 on, these are the targets
# `executorch::runtime` and `executorch::threadpool`.
find_library(RUNTIME executorch PATHS "${EXECUTORCH_RUNTIME_LIBRARY_DIR}" NO_DEFAULT_PATH REQUIRED)
find_library(THREADS executorch_threadpool PATHS "${EXECUTORCH_RUNTIME_LIBRARY_DIR}" NO_DEFAULT_PATH REQUIRED)

add_executable(run_samples run_samples.cpp)
target_include_directories(run_samples SYSTEM PRIVATE ${EXECUTORCH_INCLUDE_DIRS})
target_compile_definitions(run_samples PRIVATE ${EXECUTORCH_COMPILE_DEFINITIONS} ET_USE_THREADPOOL)
target_link_libraries(run_samples PRIVATE rushlight::executorch "${RUNTIME}" "${THREADS}")
