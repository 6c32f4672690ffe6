# Firmware for a Cortex-M4 around a compiled model:
#
#   rushlight compile ../../tests/programs/data/kws_cortex_m/model.pte --target thumbv7em-none-eabihf --name kws --out kws
#   cmake -B build -DKWS=kws && cmake --build build
#   qemu-system-arm -machine mps2-an386 -display none -semihosting -kernel build/firmware
cmake_minimum_required(VERSION 3.19)

# A project of your own has these in its toolchain file.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_C_FLAGS_INIT "-Os -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -ffreestanding")
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
project(rushlight_compiled_example C)

add_subdirectory(${KWS} kws)

add_executable(firmware main.c)
target_link_libraries(firmware PRIVATE kws::kws)
target_compile_options(firmware PRIVATE -Wall -Wextra -Werror
    -Wa,-I${PROJECT_SOURCE_DIR}/../../tests/programs/data/kws_cortex_m/sample0)
target_link_options(firmware PRIVATE -nostdlib -T${PROJECT_SOURCE_DIR}/../c/firmware.ld -Wl,--gc-sections,-z,noexecstack)
