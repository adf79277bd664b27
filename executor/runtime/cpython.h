// The part of CPython's stable ABI that the runtime uses, and what the python_*.cpp files share.
//
// One wheel serves every Python, so these are declared here. The interpreter that loads the runtime
// supplies the definitions.

#ifndef LIVECXX_CPYTHON_H
#define LIVECXX_CPYTHON_H

#include "runtime.h"

#include <livecxx/python/runtime.hpp>

#include <cstdarg>
#include <memory>
#include <stdexcept>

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
handle PyUnicode_DecodeUTF8(const char *, std::ptrdiff_t, const char *);
handle PyUnicode_Decode(const char *, std::ptrdiff_t, const char *, const char *);
}
#pragma GCC visibility pop

namespace livecxx {

inline handle shared(handle Object) {
  Py_IncRef(Object);
  return Object;
}

/// For a thread that may lack the lock. A static's destructor may run after Python has ended.
void dropAnywhere(handle Object);

/// A Python exception on its way through C++, which may catch it.
class python_error : public std::runtime_error {
public:
  explicit python_error(handle Owned);

  bool is(handle Class) const { return PyErr_GivenExceptionMatches(Raised.get(), Class); }
  void raise() const;

private:
  std::shared_ptr<py::object> Raised;
};

/// Throws the exception that Python has raised.
[[noreturn]] void throwRaised();
/// Throws the Python exception for the C++ exception that is being handled.
[[noreturn]] void translateException();

inline handle checked(handle Result) {
  if (!Result)
    throwRaised();
  return Result;
}

} // namespace livecxx

#endif
