# Installs livecxx/bundle: all that a session needs of the toolchain, and what this build made.

set(BUNDLE livecxx/bundle)
set(CMAKE_INSTALL_MESSAGE NEVER) # There are thousands of headers.

# Installs `source` as `path` in the bundle, less what `strip_flag` takes out of it.
function(bundle_binary source path strip_flag component)
  set(stripped "${CMAKE_BINARY_DIR}/stripped/${path}")
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/stripped/${folder}")
  add_custom_command(
    OUTPUT "${stripped}"
    COMMAND "${TOOLCHAIN}/bin/llvm-strip" ${strip_flag} -o "${stripped}" "${source}"
    DEPENDS "${source}" VERBATIM)
  string(MAKE_C_IDENTIFIER "strip_${path}" target)
  add_custom_target(${target} ALL DEPENDS "${stripped}")
  install(PROGRAMS "${stripped}" DESTINATION "${BUNDLE}/${folder}" COMPONENT ${component})
endfunction()

foreach(library libstdc++.so.6 libgcc_s.so.1 libomp.so libatomic.so.1)
  bundle_binary("${TOOLCHAIN}/lib/${library}" lib/${library} --strip-all toolchain)
endforeach()
bundle_binary("${TOOLCHAIN}/lib/clang/22/lib/linux/libclang_rt.asan-x86_64.so"
              lib/libclang_rt.asan-x86_64.so --strip-all toolchain)
foreach(archive "${GCC_DIR}/libgcc.a" "${GCC_DIR}/libstdc++exp.a"
                "${SYSROOT}/usr/lib64/libc_nonshared.a")
  cmake_path(GET archive FILENAME name)
  bundle_binary("${archive}" lib/static/${name} --strip-debug toolchain)
endforeach()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME toolchain)
install(DIRECTORY "${TOOLCHAIN}/lib/clang/22/include" DESTINATION ${BUNDLE}/lib/clang/22
        REGEX "/(arm_|riscv_|hexagon_|hlsl|ppc_wrappers|altivec|opencl|omp\\.h)" EXCLUDE)
install(FILES "${TOOLCHAIN}/include/omp.h" DESTINATION ${BUNDLE}/lib/clang/22/include)
install(DIRECTORY "${GCC_DIR}/include/c++" DESTINATION ${BUNDLE}/include
        PATTERN ${CONDA_TRIPLE} EXCLUDE)
# The headers that libstdc++ keeps for each target join the others: there is one target.
install(DIRECTORY "${GCC_DIR}/include/c++/${CONDA_TRIPLE}/" DESTINATION ${BUNDLE}/include/c++)
install(DIRECTORY "${TOOLCHAIN}/include/nlohmann" DESTINATION ${BUNDLE}/include/third_party)
# It comes before the machine's own doctest, since the runner of %%test was built from it.
install(DIRECTORY "${TOOLCHAIN}/include/doctest" DESTINATION ${BUNDLE}/include)
install(DIRECTORY "${SYSROOT}/usr/include" DESTINATION ${BUNDLE}/sysroot)
# The version of each symbol that those headers mean. A newer glibc hides some from new programs.
file(GLOB glibc "${SYSROOT}/lib64/lib*-2.*.so")
execute_process(COMMAND "${TOOLCHAIN}/bin/llvm-nm" --dynamic --defined-only ${glibc}
                OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[A-Za-z0-9_]+@@GLIBC_[0-9.]+" symbols "${symbols}")
list(JOIN symbols "\n" symbols)
file(WRITE "${CMAKE_BINARY_DIR}/symbols.txt" "${symbols}\n")
install(FILES "${CMAKE_BINARY_DIR}/symbols.txt" DESTINATION ${BUNDLE}/sysroot)

include("${CMAKE_CURRENT_LIST_DIR}/Licences.cmake")
