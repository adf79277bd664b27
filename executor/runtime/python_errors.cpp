// Exceptions, from Python to C++ and back.

#include "cpython.h"

#include <cstdlib>
#include <cxxabi.h>
#include <typeinfo>

using namespace livecxx;

namespace {

std::string textOf(handle Owned) {
  const ref Text(Owned);
  const char *Bytes = Owned ? PyUnicode_AsUTF8AndSize(Owned, nullptr) : nullptr;
  PyErr_Clear();
  return Bytes ? Bytes : "";
}

std::string describe(handle Error) {
  const std::string Name = textOf(PyObject_GetAttrString(Error->Type, "__name__"));
  return Name + ": " + textOf(PyObject_Str(Error));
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

} // namespace

python_error::python_error(handle Owned)
    : runtime_error(describe(Owned)), Raised(Owned, dropAnywhere) {}

void python_error::raise() const {
  PyErr_Restore(shared(Raised->Type), shared(Raised.get()), PyException_GetTraceback(Raised.get()));
}

void livecxx::throwRaised() {
  handle Class, Error, Traceback;
  PyErr_Fetch(&Class, &Error, &Traceback);
  PyErr_NormalizeException(&Class, &Error, &Traceback);
  if (Traceback)
    PyException_SetTraceback(Error, Traceback);
  Py_DecRef(Class);
  Py_DecRef(Traceback);
  throw python_error(Error);
}

void livecxx::translateException() {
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

bool py::is_refusal() {
  try {
    throw;
  } catch (const python_error &Error) {
    return Error.is(PyExc_TypeError) || Error.is(PyExc_ValueError) || Error.is(PyExc_OverflowError);
  } catch (...) {
    return false;
  }
}
