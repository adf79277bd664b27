// Numbers, text, collections and arrays, to Python and from it.

#include "cpython.h"

#include <climits>
#include <cmath>

using namespace livecxx;

namespace {

constexpr int BufferWithStrides = 0x18;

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

} // namespace

handle py::share(handle Object) noexcept { return shared(Object); }
void py::drop(handle Object) noexcept { Py_DecRef(Object); }

handle py::none() { return shared(&_Py_NoneStruct); }
handle py::make_bool(bool Value) { return PyBool_FromLong(Value); }
handle py::make_signed(long Value) { return checked(PyLong_FromLong(Value)); }
handle py::make_unsigned(unsigned long Value) { return checked(PyLong_FromUnsignedLong(Value)); }
handle py::make_real(double Value) { return checked(PyFloat_FromDouble(Value)); }
handle py::make_complex(double Re, double Im) { return checked(PyComplex_FromDoubles(Re, Im)); }
handle py::make_list() { return checked(PyList_New(0)); }
handle py::to_tuple(handle List) { return checked(PyList_AsTuple(ref(List).get())); }

handle py::make_text(const void *Units, std::size_t Count, int Width) {
  const auto *Bytes = static_cast<const char *>(Units);
  if (Width == 1)
    return checked(PyUnicode_DecodeUTF8(Bytes, Count, "surrogateescape"));
  const char *Encoding = Width == 2 ? "utf-16-le" : "utf-32-le";
  return checked(PyUnicode_Decode(Bytes, Count * Width, Encoding, "surrogatepass"));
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
