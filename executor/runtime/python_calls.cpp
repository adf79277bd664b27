// Calls from Python into thunks, and from C++ into Python's hooks and callables.

#include "cpython.h"

#include <cxxabi.h>
#include <utility>

using namespace livecxx;

namespace {

constexpr int MethFastcall = 0x80;

/// The `Hooks` of the session whose thunk or callback this thread is in.
thread_local handle CurrentHooks;

handle callHook(const char *Name, const char *Format, va_list Values) {
  const ref Args(checked(Py_VaBuildValue(Format, Values)));
  const ref Method(checked(PyObject_GetAttrString(CurrentHooks, Name)));
  return checked(PyObject_CallObject(Method.get(), Args.get()));
}

struct Thunk {
  handle (*Body)(handle *Args);
  ref Hooks;
  /// If there is an `Otherwise`, it takes the calls whose arguments are not as these letters say.
  std::string Guards;
  ref Otherwise;
};

/// The letters are `Kind.guard` in executor/bridge/kinds.py.
char guardOf(handle Value) {
  if (Value->Type == &PyFloat_Type)
    return 'd';
  if (Value->Type != &PyLong_Type)
    return Value->Type == &PyBool_Type ? 'b' : Value->Type == &PyUnicode_Type ? 's' : 0;
  int Overflows;
  const long Number = PyLong_AsLongAndOverflow(Value, &Overflows);
  return Overflows ? 0 : std::in_range<int>(Number) ? 'i' : 'l';
}

bool admits(const Thunk &T, handle *Args, std::size_t Count) {
  if (!T.Otherwise.get())
    return true;
  if (Count != T.Guards.size())
    return false;
  for (std::size_t I = 0; I < Count; ++I)
    if (guardOf(Args[I]) != T.Guards[I])
      return false;
  return true;
}

handle divert(handle Function, handle *Args, std::ptrdiff_t Count) {
  ref List(py::make_list());
  for (std::ptrdiff_t I = 0; I < Count; ++I)
    py::append(List.get(), shared(Args[I]));
  return PyObject_CallObject(Function, ref(py::to_tuple(List.release())).get());
}

handle enter(handle Self, handle *Args, std::ptrdiff_t Count) {
  const auto &T = *static_cast<const Thunk *>(PyCapsule_GetPointer(Self, nullptr));
  handle &Hooks = CurrentHooks;
  const handle Outer = std::exchange(Hooks, T.Hooks.get());
  handle Result = nullptr;
  try {
    try {
      Result = admits(T, Args, Count) ? T.Body(Args) : divert(T.Otherwise.get(), Args, Count);
    } catch (abi::__forced_unwind &) {
      throw;
    } catch (...) {
      translateException();
    }
  } catch (const python_error &Error) {
    Error.raise();
  }
  Hooks = Outer;
  return Result;
}

} // namespace

/// A Python function that runs `Body`. `Guards` is null if `Otherwise` is not wanted.
LIVECXX_EXPORT handle livecxx_python_function(handle (*Body)(handle *), handle Hooks,
                                              const char *Guards, handle Otherwise) {
  static PyMethodDef Definition{"cxx", enter, MethFastcall, nullptr};
  auto *Made = new Thunk{Body, ref(shared(Hooks)), Guards ? Guards : "",
                         ref(Guards ? shared(Otherwise) : nullptr)};
  const ref Self(py::make_owner(Made, [](void *Owned) { delete static_cast<Thunk *>(Owned); }));
  return PyCFunction_NewEx(&Definition, Self.get(), nullptr);
}

void livecxx::dropAnywhere(handle Object) {
  if (!Py_IsInitialized())
    return;
  const int State = PyGILState_Ensure();
  Py_DecRef(Object);
  PyGILState_Release(State);
}

handle py::hook(const char *Name, const char *Format, ...) {
  va_list Values;
  va_start(Values, Format);
  const handle Result = callHook(Name, Format, Values);
  va_end(Values);
  return Result;
}

void py::fail(const char *Name, const char *Format, ...) {
  va_list Values;
  va_start(Values, Format);
  callHook(Name, Format, Values);
  std::terminate(); // The hook did not raise.
}

py::unlocked::unlocked() : state_(PyEval_SaveThread()) {}
py::unlocked::~unlocked() { PyEval_RestoreThread(state_); }

py::callable::callable(handle Function) : function_(Function), hooks_(CurrentHooks) {
  if (!PyCallable_Check(Function))
    fail("not_callable", "(O)", Function);
  Py_IncRef(function_);
  Py_IncRef(hooks_);
}

py::callable::callable(const callable &Other) : function_(Other.function_), hooks_(Other.hooks_) {
  const entered Inside(Other);
  Py_IncRef(function_);
  Py_IncRef(hooks_);
}

py::callable::~callable() {
  dropAnywhere(function_);
  dropAnywhere(hooks_);
}

py::callable::entered::entered(const callable &Called)
    : function_(Called.function_), outer_hooks_(std::exchange(CurrentHooks, Called.hooks_)),
      state_(PyGILState_Ensure()) {}

py::callable::entered::~entered() {
  CurrentHooks = outer_hooks_;
  PyGILState_Release(state_);
}

handle py::callable::entered::call(handle List) const {
  return checked(PyObject_CallObject(function_, ref(checked(PyList_AsTuple(List))).get()));
}
