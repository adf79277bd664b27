# Chooses the compiler, before project(): the conda prefix in LIVECXX_TOOLCHAIN, or a fetched one.

cmake_host_system_information(RESULT machine QUERY OS_PLATFORM)
if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux" OR NOT machine STREQUAL "x86_64")
  message(FATAL_ERROR "livecxx runs on Linux on x86-64 only, "
                      "and this is ${CMAKE_HOST_SYSTEM_NAME} on ${machine}.")
endif()

set(TOOLCHAIN "$ENV{LIVECXX_TOOLCHAIN}")
if(NOT TOOLCHAIN)
  message(STATUS "Taking Clang 22 from conda-forge")
  execute_process(
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_LIST_DIR}/toolchain.py"
    OUTPUT_VARIABLE TOOLCHAIN OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()

set(CONDA_TRIPLE x86_64-conda-linux-gnu)
set(SYSROOT "${TOOLCHAIN}/${CONDA_TRIPLE}/sysroot")
file(GLOB GCC_DIR "${TOOLCHAIN}/lib/gcc/${CONDA_TRIPLE}/15.*")
if(NOT GCC_DIR OR NOT EXISTS "${TOOLCHAIN}/lib/libclangSema.a")
  message(FATAL_ERROR "${TOOLCHAIN} lacks some of the packages that cmake/toolchain.py lists.")
endif()

set(CMAKE_CXX_COMPILER "${TOOLCHAIN}/bin/clang++" CACHE FILEPATH "")
set(CMAKE_SYSROOT "${SYSROOT}")
# conda's configuration files would write the toolchain's folder into every run path. The flags
# of the user's environment are for another compiler, so they are replaced.
set(CMAKE_CXX_FLAGS "--no-default-config")
set(CMAKE_EXE_LINKER_FLAGS "-fuse-ld=lld")
set(CMAKE_SHARED_LINKER_FLAGS "-fuse-ld=lld")
# Nothing is built in a way that CMake has to find out by linking.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
