cmake_minimum_required(VERSION 3.25)
include(cmake/Toolchain.cmake)
project(livecxx LANGUAGES CXX)
include(cmake/Bundle.cmake)
include(cmake/Kernelspecs.cmake)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Werror)

# The wheel's packages are its subfolders, and `%load_ext livecxx` looks in this one.
install(FILES cmake/package.py DESTINATION livecxx RENAME __init__.py COMPONENT package)

# The headers and the runtime that cells use.
install(DIRECTORY executor/include DESTINATION ${BUNDLE} COMPONENT headers)
file(GLOB runtime_sources CONFIGURE_DEPENDS executor/runtime/*.cpp)
add_library(livecxx_runtime SHARED ${runtime_sources})
# LLVM would end a preserve_all function with a vzeroupper, which clears what it has just restored.
set_source_files_properties(executor/runtime/stop.cpp PROPERTIES COMPILE_OPTIONS -mno-vzeroupper)
target_include_directories(livecxx_runtime PRIVATE executor/include)
# AddressSanitizer follows frame pointers to see where a block was allocated.
target_compile_options(livecxx_runtime PRIVATE -O2 -fno-omit-frame-pointer)
target_link_libraries(livecxx_runtime PRIVATE dl pthread)
# The executor loads libstdc++ first, by its path. Asking for it by name could find an older one,
# in a process that has that already.
target_link_options(livecxx_runtime PRIVATE -nostdlib++)
set_target_properties(livecxx_runtime PROPERTIES
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
bundle_binary($<TARGET_FILE:livecxx_runtime> lib/liblivecxx_runtime.so --strip-debug runtime)

# The cells' allocator. It is preloaded, before there is any libstdc++.
file(GLOB heap_sources CONFIGURE_DEPENDS executor/allocator/*.cpp)
add_library(livecxx_heap SHARED ${heap_sources})
target_compile_options(livecxx_heap PRIVATE -O2 -fno-exceptions -fno-builtin-malloc
                       -fno-builtin-calloc -ftls-model=initial-exec -fvisibility=hidden)
target_link_libraries(livecxx_heap PRIVATE dl pthread)
target_link_options(livecxx_heap PRIVATE -nostdlib++ -static-libgcc LINKER:-z,defs LINKER:-z,now)
# As one translation unit, the quick paths are inlined into malloc() and free().
set_target_properties(livecxx_heap PROPERTIES UNITY_BUILD ON)
bundle_binary($<TARGET_FILE:livecxx_heap> lib/liblivecxx_heap.so --strip-debug runtime)

# What a rollback needs to know of threads. It is preloaded, before there is any libstdc++.
add_library(livecxx_threads SHARED executor/threads/threads.cpp)
target_compile_options(livecxx_threads PRIVATE -O2 -fno-exceptions -ftls-model=initial-exec
                       -fvisibility=hidden -fno-plt)
target_link_libraries(livecxx_threads PRIVATE dl pthread)
target_link_options(livecxx_threads PRIVATE -nostdlib++ -static-libgcc LINKER:-z,defs LINKER:-z,now)
bundle_binary($<TARGET_FILE:livecxx_threads> lib/liblivecxx_threads.so --strip-debug runtime)

# Common instances of the standard templates, built as the frontend would build them.
add_library(livecxx_instances SHARED executor/instances/instances.cpp)
target_include_directories(livecxx_instances PRIVATE executor/include)
target_compile_options(livecxx_instances PRIVATE -O2 -fno-delete-null-pointer-checks
                       "SHELL:-Xclang -mno-constructor-aliases")
target_link_options(livecxx_instances PRIVATE -nostdlib++ LINKER:-Bsymbolic)
bundle_binary($<TARGET_FILE:livecxx_instances> lib/liblivecxx_instances.so --strip-all runtime)

# The runner of %%test.
add_library(livecxx_doctest SHARED executor/testing/runner.cpp)
target_include_directories(livecxx_doctest PRIVATE executor/include)
target_compile_options(livecxx_doctest PRIVATE -O1 "SHELL:-idirafter ${TOOLCHAIN}/include")
target_link_options(livecxx_doctest PRIVATE -nostdlib++ LINKER:-Bsymbolic)
bundle_binary($<TARGET_FILE:livecxx_doctest> lib/liblivecxx_doctest.so --strip-all runtime)

# The frontend. Its time goes into Clang's prebuilt libraries, so its own code is built for a quick
# install. It emits bitcode only, and links no back end.
file(GLOB frontend_sources CONFIGURE_DEPENDS frontend/*/*.cpp)
add_executable(livecxx-frontend ${frontend_sources})
target_include_directories(livecxx-frontend PRIVATE frontend)
target_include_directories(livecxx-frontend SYSTEM PRIVATE "${TOOLCHAIN}/include")
target_compile_options(livecxx-frontend PRIVATE -O1 -fno-exceptions -ffunction-sections)
target_compile_definitions(livecxx-frontend PRIVATE NDEBUG)
set_target_properties(livecxx-frontend PROPERTIES CXX_STANDARD 20)
target_precompile_headers(livecxx-frontend PRIVATE frontend/Basic/Clang.h)
set_source_files_properties(frontend/Basic/Internals.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-access-control)

set(clang_libraries
    Analysis AnalysisLifetimeSafety APINotes AST ASTMatchers Basic CodeGen Driver Edit Frontend Lex
    Options Parse Sema Serialization Support ToolingInclusionsStdlib)
set(llvm_libraries
    AggressiveInstCombine Analysis AsmParser BinaryFormat BitReader BitstreamReader BitWriter
    CFGuard CGData CodeGen CodeGenTypes Core Coroutines Coverage DebugInfoBTF DebugInfoCodeView
    DebugInfoDWARF DebugInfoDWARFLowLevel DebugInfoGSYM DebugInfoMSF DebugInfoPDB Demangle
    Extensions FrontendAtomic FrontendDirective FrontendDriver FrontendHLSL FrontendOffloading
    FrontendOpenMP GlobalISel HipStdPar InstCombine Instrumentation ipo IRPrinter IRReader Linker
    LTO MC MCParser ObjCARCOpts Object ObjectYAML Option Passes Plugins ProfileData Remarks
    SandboxIR ScalarOpts SelectionDAG Support Symbolize Target TargetParser TextAPI TransformUtils
    Vectorize WindowsDriver)
list(TRANSFORM clang_libraries PREPEND clang)
list(TRANSFORM llvm_libraries PREPEND LLVM)
foreach(library ${clang_libraries} ${llvm_libraries} z zstd)
  target_link_libraries(livecxx-frontend PRIVATE "${TOOLCHAIN}/lib/lib${library}.a")
endforeach()
target_link_libraries(livecxx-frontend PRIVATE dl pthread rt)
# At a fixed address the frontend has no relocations to apply, so it starts and forks sooner.
target_link_options(livecxx-frontend PRIVATE
                    -no-pie -static-libstdc++ -static-libgcc LINKER:--gc-sections)
bundle_binary($<TARGET_FILE:livecxx-frontend> bin/livecxx-frontend --strip-all frontend)
