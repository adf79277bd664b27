# Installs the bundle's licences. notices/NOTICE.in says which files each of them covers.

set(LICENCES ${BUNDLE}/licenses)
set(NOTICES "${CMAKE_CURRENT_LIST_DIR}/notices")

# Most conda packages keep their licence beside their files in the package cache, not in the prefix.
file(GLOB records "${TOOLCHAIN}/conda-meta/*.json")
foreach(record ${records})
  file(READ "${record}" record)
  string(JSON package GET "${record}" name)
  string(JSON ${package}_version GET "${record}" version)
  string(JSON extracted GET "${record}" extracted_package_dir)
  set(${package}_licences "${extracted}/info/licenses")
endforeach()

foreach(package clangdev compiler-rt22 llvmdev llvm-openmp doctest nlohmann_json zlib zstd)
  install(DIRECTORY "${${package}_licences}/" DESTINATION ${LICENCES}/${package})
endforeach()
install(DIRECTORY "${TOOLCHAIN}/share/licenses/libstdc++" "${SYSROOT}/usr/share/licenses/glibc"
        DESTINATION ${LICENCES})
# GCC's packages hold their exception to the GPL, but not the GPL itself; and Linux's has neither.
install(FILES "${ld_impl_linux-64_licences}/COPYING3" DESTINATION ${LICENCES}/libstdc++)
install(FILES "${SYSROOT}/usr/share/licenses/glibc/COPYING" "${NOTICES}/Linux-syscall-note"
        DESTINATION ${LICENCES}/linux)
install(FILES "${NOTICES}/libbacktrace" DESTINATION ${LICENCES}/libbacktrace RENAME LICENSE)
install(FILES LICENSE DESTINATION ${LICENCES}/livecxx)

configure_file("${NOTICES}/NOTICE.in" NOTICE @ONLY)
install(FILES "${CMAKE_BINARY_DIR}/NOTICE" DESTINATION ${LICENCES})
