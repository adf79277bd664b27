"""The C and C++ runtime of cells, loaded into this process. ``runtime/runtime.h`` is its index."""

import ctypes
import enum
import functools
import mmap
import os
import sys
from collections.abc import Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int, c_size_t, c_uint64, c_void_p

from livecxx.executor.heap import Heap
from livecxx.executor.memory_file import memory_file

# The N of libstdc++.so.6.0.N.
BUNDLED_LIBSTDCXX = 34
_LIBRARY_FOLDERS = (f"{sys.prefix}/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib")
_OPENMP_PREFIXES = ("omp_", "__kmpc_", "kmp_")
_OPENMP_SETTINGS = {
    "omp_set_num_threads": "omp_get_max_threads",
    "omp_set_dynamic": "omp_get_dynamic",
    "omp_set_max_active_levels": "omp_get_max_active_levels",
}
_OMP_PAUSE_SOFT = 1
_CXX_LIBRARY = "libstdc++.so.6"
_UNWINDER = "libgcc_s.so.1"
_EM_X86_64 = b"\x3e\0"
_FOR_CELLS = "__livecxx_cell_"
_FOR_SANITIZED_CELLS = "__livecxx_sanitized_"
_ALLOCATOR_PREFIXES = ("_Znw", "_Zna", "_Zdl", "_Zda", "__asan_", "__sanitizer_", "__lsan_")

READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
ANY_ACCESS = READ_WRITE | mmap.PROT_EXEC

Listener = ctypes.CFUNCTYPE(None, c_int, c_uint64, c_uint64, c_uint64)
Arguments = c_uint64 * 6


class QuestionKind(enum.IntEnum):
    SEND, INPUT, CLOSED, WARN, THREADS = range(5)


class DlInfo(ctypes.Structure):
    _fields_ = (("file", c_char_p), ("base", c_void_p), ("name", c_char_p), ("address", c_void_p))


def _declare(library: ctypes.CDLL, name: str, result: type | None, *parameters: type) -> None:
    function = getattr(library, name)
    function.restype, function.argtypes = result, parameters


libc = ctypes.CDLL(None, use_errno=True)
_declare(libc, "dlopen", c_void_p, c_char_p, c_int)
_declare(libc, "dlclose", c_int, c_void_p)
_declare(libc, "dlerror", c_char_p)
_declare(libc, "dlsym", c_void_p, c_void_p, c_char_p)
_declare(libc, "dlvsym", c_void_p, c_void_p, c_char_p, c_char_p)
_declare(libc, "dladdr", c_int, c_void_p, POINTER(DlInfo))
_declare(libc, "mprotect", c_int, c_void_p, c_size_t, c_int)
_declare(libc, "munmap", c_int, c_void_p, c_size_t)
_declare(libc, "mremap", c_void_p, c_void_p, c_size_t, c_size_t, c_int, c_void_p)
_declare(libc, "memcmp", c_int, c_void_p, c_void_p, c_size_t)
_declare(libc, "madvise", c_int, c_void_p, c_size_t, c_int)
_declare(libc, "mmap", ctypes.c_ssize_t, c_void_p, c_size_t, c_int, c_int, c_int, c_size_t)


def open_library(path: str) -> int:
    """Give a handle, with every symbol bound and visible to later libraries. Raises OSError."""
    handle: int | None = libc.dlopen(os.fsencode(path), os.RTLD_NOW | os.RTLD_GLOBAL)
    if not handle:
        raise OSError(os.fsdecode(libc.dlerror() or b"the library cannot be loaded"))
    return handle


def map_pages(address: int, size: int, access: int) -> int | None:
    """Map zeros at ``address`` if nothing is there, or anywhere if it is 0."""
    # Without MAP_FIXED the address is only a hint.
    start: int = libc.mmap(address, size, access, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    if start != -1 and address and start != address:
        libc.munmap(start, size)
        return None
    return None if start == -1 else start


def library_symbol_at(address: int) -> tuple[str, int] | None:
    """The name and the start of the exported symbol that holds ``address``."""
    info = DlInfo()
    if libc.dladdr(address, info) and info.name:
        return info.name.decode(errors="replace"), info.address
    return None


class Runtime:
    """Lives as long as the process: the libraries that it loads are never unloaded."""

    def __init__(self, folder: str, versions_file: str) -> None:
        self._folder = folder
        self._versions_file = versions_file
        self.is_sanitized = bool(libc.dlsym(None, b"__asan_init"))
        self._has_allocator = self.is_sanitized or bool(_if_loaded("liblivecxx_heap.so"))
        # These must come before llvmlite, which would bring in the system's under their names.
        cxx_path, unwinder_path = cxx_libraries(folder)
        # A process needs one unwinder, which the JIT tells of its code; but it can have two
        # libstdc++, as it must where it is our host and has an old one.
        unwinder = _if_loaded(_UNWINDER, os.RTLD_GLOBAL) or open_library(unwinder_path)
        self._cxx_handles = (_open_cxx_library(cxx_path), unwinder)
        self._c_handles = [
            open_library(name)
            for name in ("libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1")
        ]
        path = f"{folder}/liblivecxx_runtime.so"
        self._handle = open_library(path)

        self.api = ctypes.CDLL(path)
        _declare(self.api, "livecxx_begin_cell", None, Listener, c_uint64)
        _declare(self.api, "livecxx_call", c_bool, c_void_p, Arguments, POINTER(c_uint64))
        _declare(self.api, "livecxx_throw_report", c_void_p, POINTER(c_size_t))
        _declare(self.api, "livecxx_answer", None, c_char_p, c_size_t)
        _declare(self.api, "livecxx_read", c_size_t, c_void_p, c_void_p, c_size_t)
        _declare(self.api, "livecxx_end_session", None, c_uint64)
        self.heap = Heap(self.api)
        self.register_frames = ctypes.CFUNCTYPE(None, c_void_p)(self.find("__register_frame") or 0)
        self.run_deferred: int = libc.dlsym(self._handle, b"livecxx_run_deferred")
        # A fork must be made with the interpreter's lock held, which only PyDLL keeps.
        self._copy_process = ctypes.PyDLL(path).livecxx_copy_process

    def copy_process(self, channel: int, files_to_detach: Sequence[int]) -> int:
        """Give what ``fork`` gives, or minus the error."""
        count = len(files_to_detach)
        return int(self._copy_process(channel, (c_int * count)(*files_to_detach), c_size_t(count)))

    @functools.cached_property
    def _openmp(self) -> int:
        return open_library(f"{self._folder}/libomp.so")

    @functools.cached_property
    def _instances(self) -> int | None:
        # Not visible to libraries, which may have been built from other versions of the templates.
        path = os.fsencode(f"{self._folder}/liblivecxx_instances.so")
        handle: int | None = libc.dlopen(path, os.RTLD_NOW | os.RTLD_LOCAL)
        return handle

    @functools.cached_property
    def _versions(self) -> dict[bytes, bytes]:
        with open(self._versions_file, "rb") as lines:
            return dict(line.strip().split(b"@@") for line in lines)

    def read(self, address: int, size: int) -> bytes:
        """As many bytes as can be read from ``address`` on."""
        buffer = bytearray(size)
        start = ctypes.byref(ctypes.c_char.from_buffer(buffer)) if size else None
        return memoryview(buffer)[: self.api.livecxx_read(address, start, size)].tobytes()

    def threads_of_cells(self) -> int:
        """How many threads there are besides this one. OpenMP's wait for work, and do not count."""
        others = os.stat("/proc/self/task").st_nlink - 3
        if others < 0:  # This /proc does not count subfolders.
            others = len(os.listdir("/proc/self/task")) - 1
        if others and "_openmp" in vars(self):
            count = ctypes.CFUNCTYPE(c_int, c_void_p)(self.find("__kmpc_global_num_threads") or 0)
            others -= max(count(None) - 1, 0)
        return max(others, 0)

    def openmp_settings(self) -> dict[str, int]:
        """What cells have set, which libomp forgets in a fork."""
        if "_openmp" not in vars(self):
            return {}
        getter = ctypes.CFUNCTYPE(c_int)
        return {name: getter(self.find(get) or 0)() for name, get in _OPENMP_SETTINGS.items()}

    def pause_gnu_openmp(self) -> None:
        """A library may bring libgomp, which in a fork waits for threads that are not there."""
        if self.threads_of_cells() and (handle := _if_loaded("libgomp.so.1")):
            if pause := libc.dlsym(handle, b"omp_pause_resource_all"):
                ctypes.CFUNCTYPE(c_int, c_int)(pause)(_OMP_PAUSE_SOFT)
            libc.dlclose(handle)

    def restore_openmp(self, settings: dict[str, int]) -> None:
        for name, value in settings.items():
            ctypes.CFUNCTYPE(None, c_int)(self.find(name) or 0)(value)

    def find(self, name: str) -> int | None:
        """The address of what every C++ program may use without naming a library.

        The global scope is not searched, since it has whatever Python happens to have loaded.
        """
        for prefix in (_FOR_SANITIZED_CELLS, _FOR_CELLS) if self.is_sanitized else (_FOR_CELLS,):
            if address := libc.dlsym(self._handle, (prefix + name).encode()):
                return int(address)
        symbol = name.encode()
        # What was preloaded is first in the global scope.
        is_preloaded = self._has_allocator and name.startswith(_ALLOCATOR_PREFIXES)
        if is_preloaded and (address := libc.dlsym(None, symbol)):
            return int(address)
        if any(libc.dlsym(handle, symbol) for handle in self._c_handles):
            # Python's executable may hold the one copy that is in use, as of `environ`.
            return int(libc.dlsym(None, symbol))
        handles: tuple[int, ...] = (*self._cxx_handles, self._handle)
        # Another library may bring GCC's OpenMP, whose omp_* know nothing of Clang's threads.
        if name.startswith(_OPENMP_PREFIXES):
            handles = (self._openmp,)
        elif name.startswith("_Z") and self._instances:
            handles += (self._instances,)
        found = (libc.dlsym(handle, symbol) for handle in handles)
        return next(filter(None, found), None) or self._find_hidden(symbol)

    def _find_hidden(self, symbol: bytes) -> int | None:
        """What an older glibc's headers declare, and this one keeps only under its old version."""
        if not (version := self._versions_file and self._versions.get(symbol)):
            return None
        found = (libc.dlvsym(handle, symbol, version) for handle in self._c_handles)
        return next(filter(None, found), None)


@functools.cache
def runtime(folder: str, versions_file: str = "") -> Runtime:
    """Load the runtime from the bundle's ``lib`` folder, once.

    If cells' C headers are not this machine's, ``versions_file`` has a NAME@@VERSION a line.
    """
    return Runtime(folder, versions_file)


def _if_loaded(name: str, flags: int = 0) -> int | None:
    handle: int | None = libc.dlopen(os.fsencode(name), os.RTLD_NOW | os.RTLD_NOLOAD | flags)
    return handle


def _open_cxx_library(path: str) -> int:
    if _if_loaded(_CXX_LIBRARY) in (None, _if_loaded(path)):
        return open_library(path)
    # The loader would share unique symbols with the host's libstdc++, and those that number the
    # facets of locales differ between the two.
    from livecxx.executor.objects import without_unique_symbols

    with open(path, "rb") as file, open(memory_file(_CXX_LIBRARY), "wb", closefd=False) as copy:
        copy.write(without_unique_symbols(file.read()))
        copy.flush()
        # It stays open: the loader knows it by this path, which no other library may then have.
        return open_library(f"/proc/self/fd/{copy.fileno()}")


def _cxx_version(path: str) -> int:
    """The N of libstdc++.so.6.0.N, or 0 if this process could not load that file."""
    try:
        with open(path, "rb") as file:
            header = file.read(20)
            if not (header.startswith(b"\x7fELF\x02") and header.endswith(_EM_X86_64)):
                return 0
            if (version := os.path.realpath(path).rpartition(".so.6.0.")[2]).isdecimal():
                return int(version)
            names = file.read().split(b"\0GLIBCXX_3.4.")[1:]  # A copy has no such name.
    except OSError:
        return 0
    return max((int(each[:2]) for each in names if each[:2].isdigit()), default=0)


def cxx_libraries(bundled: str) -> tuple[str, str]:
    """The newest libstdc++, and its unwinder: the machine's libraries may need more than ours."""
    versions = {bundled: BUNDLED_LIBSTDCXX}
    chosen = os.environ.get("LD_LIBRARY_PATH", "").replace(";", ":").split(":")
    chosen += [f"{prefix}/lib" for prefix in [os.environ.get("CONDA_PREFIX")] if prefix]
    for folder in (*map(os.path.abspath, filter(None, chosen)), *_LIBRARY_FOLDERS):
        versions.setdefault(folder, _cxx_version(f"{folder}/{_CXX_LIBRARY}"))
    newest = max(versions, key=versions.__getitem__)
    unwinder = f"{newest}/{_UNWINDER}"
    return f"{newest}/{_CXX_LIBRARY}", unwinder if os.path.exists(unwinder) else _UNWINDER
