// What thunks need of CPython, and the function through which Python calls one.
//
// One wheel serves every Python, so this declares the part of the stable ABI that it uses. The
// interpreter that loads the runtime supplies the definitions.

#include "runtime.h"

#include <livecxx/python/runtime.hpp>

#include <climits>
#include <cmath>
#include <cstdarg>
#include <cstdlib>
#include <cxxabi.h>
#include <memory>
#include <stdexcept>
#include <typeinfo>
#include <utility>

namespace py = __livecxx::py;
using py::handle;
using py::ref;

struct py::object {
  std::ptrdiff_t References;
  handle Type;
};

#pragma GCC visibility push(default)
extern "C" {

struct PyMethodDef {
  const char *Name;
  handle (*Function)(handle Self, handle *Args, std::ptrdiff_t Count);
  int Flags;
  const char *Doc;
};
struct Py_buffer {
  void *Data;
  handle Owner;
  std::ptrdiff_t Bytes, ItemSize;
  int IsReadOnly, Rank;
  char *Format;
  std::ptrdiff_t *Shape, *Strides, *Suboffsets;
  void *Internal;
};

extern py::object _Py_NoneStruct, PyBool_Type, PyBytes_Type, PyDict_Type, PyFloat_Type, PyList_Type,
    PyLong_Type, PyTuple_Type, PyUnicode_Type;
extern handle PyExc_OverflowError, PyExc_TypeError, PyExc_ValueError;

int Py_IsInitialized();
void Py_IncRef(handle);
void Py_DecRef(handle);
handle Py_VaBuildValue(const char *, va_list);
handle PyBool_FromLong(long);
void PyBuffer_Release(Py_buffer *);
int PyBytes_AsStringAndSize(handle, char **, std::ptrdiff_t *);
int PyCallable_Check(handle);
handle PyCapsule_New(void *, const char *, void (*)(handle));
void *PyCapsule_GetContext(handle);
void *PyCapsule_GetPointer(handle, const char *);
int PyCapsule_SetContext(handle, void *);
handle PyCFunction_NewEx(PyMethodDef *, handle, handle);
handle PyComplex_FromDoubles(double, double);
void PyErr_Clear();
void PyErr_Fetch(handle *, handle *, handle *);
int PyErr_GivenExceptionMatches(handle, handle);
void PyErr_NormalizeException(handle *, handle *, handle *);
handle PyErr_Occurred();
void PyErr_Restore(handle, handle, handle);
void PyEval_RestoreThread(void *);
void *PyEval_SaveThread();
handle PyException_GetTraceback(handle);
int PyException_SetTraceback(handle, handle);
double PyFloat_AsDouble(handle);
handle PyFloat_FromDouble(double);
int PyGC_Disable();
int PyGC_Enable();
int PyGILState_Ensure();
void PyGILState_Release(int);
int PyList_Append(handle, handle);
handle PyList_AsTuple(handle);
handle PyList_New(std::ptrdiff_t);
long PyLong_AsLongAndOverflow(handle, int *);
unsigned long PyLong_AsUnsignedLong(handle);
void *PyLong_AsVoidPtr(handle);
handle PyLong_FromLong(long);
handle PyLong_FromUnsignedLong(unsigned long);
handle PyObject_CallFunctionObjArgs(handle, ...);
handle PyObject_CallObject(handle, handle);
handle PyObject_GetAttrString(handle, const char *);
int PyObject_GetBuffer(handle, Py_buffer *, int);
int PyObject_IsTrue(handle);
handle PyObject_Str(handle);
handle PySequence_Tuple(handle);
handle PyTuple_GetItem(handle, std::ptrdiff_t);
std::ptrdiff_t PyTuple_Size(handle);
const char *PyUnicode_AsUTF8AndSize(handle, std::ptrdiff_t *);
handle PyUnicode_Decode(const char *, std::ptrdiff_t, const char *, const char *);
}
#pragma GCC visibility pop

namespace {

constexpr int MethFastcall = 0x80, BufferWithStrides = 0x18;

/// The `Hooks` of the session whose thunk or callback this thread is in.
thread_local handle CurrentHooks;

handle shared(handle Object) {
  Py_IncRef(Object);
  return Object;
}

/// For a thread that may lack the lock. A static's destructor may run after Python has ended.
void dropAnywhere(handle Object) {
  if (!Py_IsInitialized())
    return;
  const int State = PyGILState_Ensure();
  Py_DecRef(Object);
  PyGILState_Release(State);
}

std::string textOf(handle Owned) {
  const ref Text(Owned);
  const char *Bytes = Owned ? PyUnicode_AsUTF8AndSize(Owned, nullptr) : nullptr;
  PyErr_Clear();
  return Bytes ? Bytes : "";
}

} // namespace

namespace livecxx {

/// A Python exception on its way through C++, which may catch it.
class python_error : public std::runtime_error {
public:
  explicit python_error(handle Owned)
      : runtime_error(describe(Owned)), Raised(Owned, dropAnywhere) {}

  bool is(handle Class) const { return PyErr_GivenExceptionMatches(Raised.get(), Class); }
  void raise() const {
    PyErr_Restore(shared(Raised->Type), shared(Raised.get()),
                  PyException_GetTraceback(Raised.get()));
  }

private:
  static std::string describe(handle Error) {
    const std::string Name = textOf(PyObject_GetAttrString(Error->Type, "__name__"));
    return Name + ": " + textOf(PyObject_Str(Error));
  }

  std::shared_ptr<py::object> Raised;
};

} // namespace livecxx

using livecxx::python_error;

namespace {

[[noreturn]] void throwRaised() {
  handle Class, Error, Traceback;
  PyErr_Fetch(&Class, &Error, &Traceback);
  PyErr_NormalizeException(&Class, &Error, &Traceback);
  if (Traceback)
    PyException_SetTraceback(Error, Traceback);
  Py_DecRef(Class);
  Py_DecRef(Traceback);
  throw python_error(Error);
}

handle checked(handle Result) {
  if (!Result)
    throwRaised();
  return Result;
}

handle callHook(const char *Name, const char *Format, va_list Values) {
  const ref Args(checked(Py_VaBuildValue(Format, Values)));
  const ref Method(checked(PyObject_GetAttrString(CurrentHooks, Name)));
  return checked(PyObject_CallObject(Method.get(), Args.get()));
}

handle listOf(const long *Numbers, int Count) {
  ref List(py::make_list());
  for (int I = 0; I < Count; ++I)
    py::append(List.get(), py::make_signed(Numbers[I]));
  return List.release();
}

handle integerOf(handle Value, py::type Target) {
  return Value->Type == &PyLong_Type ? shared(Value) : py::hook("integer", "(Ok)", Value, Target);
}

bool holds(const char *Question, handle Value) {
  return py::class_of(Value) == py::builtin::other &&
         PyObject_IsTrue(ref(py::hook(Question, "(O)", Value)).get());
}

template <class... Bases> const char *nearestBase(const std::exception &Error) {
  const char *Name = "";
  (void)((dynamic_cast<const Bases *>(&Error) && (Name = typeid(Bases).name())) || ...);
  return Name;
}

std::string demangled(const char *Name) {
  const std::unique_ptr<char, void (*)(void *)> Text(
      abi::__cxa_demangle(Name, nullptr, nullptr, nullptr), std::free);
  return Text ? Text.get() : Name;
}

/// Throws the Python exception for the C++ exception that is being handled.
[[noreturn]] void translate() {
  const std::type_info *Type = abi::__cxa_current_exception_type();
  const char *Base = "", *Message = nullptr;
  try {
    throw;
  } catch (const python_error &) {
    throw;
  } catch (const std::exception &Error) {
    Message = Error.what();
    Base = nearestBase<std::bad_alloc, std::domain_error, std::invalid_argument, std::length_error,
                       std::out_of_range, std::overflow_error, std::range_error>(Error);
  } catch (const std::string &Text) {
    Message = Text.c_str();
  } catch (const char *Text) {
    Message = Text;
  } catch (...) {
  }
  py::fail("thrown", "(ssy)", demangled(Base).c_str(), demangled(Type ? Type->name() : "?").c_str(),
           Message);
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
      translate();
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

void py::drop(handle Object) noexcept { Py_DecRef(Object); }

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

bool py::is_refusal() {
  try {
    throw;
  } catch (const python_error &Error) {
    return Error.is(PyExc_TypeError) || Error.is(PyExc_ValueError) || Error.is(PyExc_OverflowError);
  } catch (...) {
    return false;
  }
}

handle py::none() { return shared(&_Py_NoneStruct); }
handle py::make_bool(bool Value) { return PyBool_FromLong(Value); }
handle py::make_signed(long Value) { return checked(PyLong_FromLong(Value)); }
handle py::make_unsigned(unsigned long Value) { return checked(PyLong_FromUnsignedLong(Value)); }
handle py::make_real(double Value) { return checked(PyFloat_FromDouble(Value)); }
handle py::make_complex(double Re, double Im) { return checked(PyComplex_FromDoubles(Re, Im)); }
handle py::make_list() { return checked(PyList_New(0)); }
handle py::to_tuple(handle List) { return checked(PyList_AsTuple(ref(List).get())); }

handle py::make_text(const void *Units, std::size_t Count, int Width) {
  const char *Encoding = Width == 1 ? "utf-8" : Width == 2 ? "utf-16-le" : "utf-32-le";
  return checked(PyUnicode_Decode(static_cast<const char *>(Units), Count * Width, Encoding,
                                  Width == 1 ? "surrogateescape" : "surrogatepass"));
}

void py::append(handle List, handle Item) {
  if (PyList_Append(List, ref(Item).get()))
    throwRaised();
}

handle py::call_with(handle Function, handle Argument) {
  return checked(PyObject_CallFunctionObjArgs(Function, ref(Argument).get(), nullptr));
}

py::uncollected::uncollected() : was_on_(PyGC_Disable()) {}

py::uncollected::~uncollected() {
  if (was_on_)
    PyGC_Enable();
}

handle py::make_owner(void *Owned, void (*Destroy)(void *)) {
  const handle Owner = checked(PyCapsule_New(Owned, nullptr, [](handle Dropped) {
    const auto Destroy = reinterpret_cast<void (*)(void *)>(PyCapsule_GetContext(Dropped));
    Destroy(PyCapsule_GetPointer(Dropped, nullptr));
  }));
  PyCapsule_SetContext(Owner, reinterpret_cast<void *>(Destroy));
  return Owner;
}

py::builtin py::class_of(handle Value) {
  const handle Classes[] = {_Py_NoneStruct.Type, &PyBool_Type, &PyLong_Type,  &PyFloat_Type,
                            &PyUnicode_Type,     &PyList_Type, &PyTuple_Type, &PyDict_Type};
  std::size_t Index = 0;
  while (Index < std::size(Classes) && Classes[Index] != Value->Type)
    ++Index;
  return static_cast<builtin>(Index);
}

bool py::is_array(handle Value) { return holds("is_array", Value); }
bool py::is_object(handle Value) { return holds("is_object", Value); }
void *py::to_address(handle Value) { return PyLong_AsVoidPtr(Value); }

long py::to_signed(handle Value, long Least, long Most, type Target) {
  const ref Integer(integerOf(Value, Target));
  int Overflows;
  const long Number = PyLong_AsLongAndOverflow(Integer.get(), &Overflows);
  if (Overflows || Number < Least || Number > Most)
    fail("overflow", "(Ok)", Integer.get(), Target);
  return Number;
}

unsigned long py::to_unsigned(handle Value, unsigned long Most, type Target) {
  const ref Integer(integerOf(Value, Target));
  const unsigned long Number = PyLong_AsUnsignedLong(Integer.get());
  if (Number > Most || (Number == ULONG_MAX && PyErr_Occurred())) {
    PyErr_Clear();
    fail("overflow", "(Ok)", Integer.get(), Target);
  }
  return Number;
}

double py::to_real(handle Value, type Target) {
  if (Value->Type != &PyFloat_Type && Value->Type != &PyLong_Type)
    return PyFloat_AsDouble(ref(hook("real", "(Ok)", Value, Target)).get());
  const double Number = PyFloat_AsDouble(Value);
  if (Number == -1 && PyErr_Occurred())
    throwRaised();
  return Number;
}

float py::to_float(handle Value, type Target) {
  const double Number = to_real(Value, Target);
  if (std::isfinite(Number) && std::isinf(static_cast<float>(Number)))
    fail("overflow", "(Ok)", Value, Target);
  return static_cast<float>(Number);
}

std::string_view py::to_view(handle Value, type Target) {
  std::ptrdiff_t Size;
  if (char *Bytes; Value->Type == &PyBytes_Type && !PyBytes_AsStringAndSize(Value, &Bytes, &Size))
    return {Bytes, static_cast<std::size_t>(Size)};
  if (const char *Text = PyUnicode_AsUTF8AndSize(Value, &Size))
    return {Text, static_cast<std::size_t>(Size)};
  if (!PyErr_GivenExceptionMatches(PyErr_Occurred(), PyExc_TypeError))
    throwRaised();
  PyErr_Clear();
  fail("refuse", "(Ok)", Value, Target);
}

py::items::items(handle Collection, type Target, bool IsMap)
    : tuple_(Collection->Type == &PyList_Type || Collection->Type == &PyTuple_Type
                 ? checked(PySequence_Tuple(Collection))
                 : hook("items", "(Oik)", Collection, IsMap, Target)),
      size_(PyTuple_Size(tuple_.get())) {}

handle py::items::operator[](std::size_t Index) const {
  return PyTuple_GetItem(tuple_.get(), Index);
}

void py::items::expect(std::size_t Size, type Target) const {
  if (Size != size_)
    fail("wrong_length", "(kkk)", size_, Size, Target);
}

py::buffer::buffer(handle Array, char Code, int Rank, const long *Wanted, layout Order,
                   bool Writable, type Target)
    : array_(hook("conform", "(OCNCik)", Array, Code, Rank < 0 ? none() : listOf(Wanted, Rank),
                  static_cast<char>(Order), Writable, Target)) {
  Py_buffer View;
  if (PyObject_GetBuffer(array_.get(), &View, BufferWithStrides))
    throwRaised();
  data = View.Data;
  for (int Axis = 0; Axis < View.Rank; ++Axis) {
    shape[Axis] = View.Shape[Axis];
    steps[Axis] = View.Strides[Axis] / View.ItemSize;
  }
  PyBuffer_Release(&View);
}

handle py::make_array(const void *Data, char Code, int Rank, const long *Shape, layout Order,
                      handle Owner, bool Frozen) {
  const ref Kept(Owner ? Owner : none());
  return hook("from_memory", "(kCNCOi)", Data, Code, listOf(Shape, Rank), static_cast<char>(Order),
              Kept.get(), Frozen);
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
