cmake_minimum_required(VERSION 3.19)
project(rushlight_c_examples C)

find_package(rushlight 0.1 REQUIRED)

add_executable(call_operator call_operator.c)
target_link_libraries(call_operator PRIVATE rushlight::rushlight)

add_executable(custom_kernel custom_kernel.c)
target_link_libraries(custom_kernel PRIVATE rushlight::shared)

add_executable(read_digit read_digit.c)
target_link_libraries(read_digit PRIVATE rushlight::shared)

add_executable(run_program run_program.c)
target_link_libraries(run_program PRIVATE rushlight::shared)
