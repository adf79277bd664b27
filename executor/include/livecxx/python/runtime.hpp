// What thunks need of CPython. executor/runtime/python_*.cpp define it, so that no thunk
// compiles it.
//
// All of it needs the interpreter's lock, unless it says otherwise. If Python raises, a function
// throws an exception that becomes the same one again when it leaves the thunk.

#pragma once

#include <cstddef>
#include <string_view>

#pragma GCC visibility push(default)

namespace __livecxx::py {

struct object;
/// As an argument it is borrowed, and as a result it is a new reference.
using handle = object *;
/// What `__livecxx::type_id` gives.
using type = unsigned long;

handle share(handle) noexcept;
void drop(handle) noexcept;

/// Owns a reference.
class ref {
public:
  explicit ref(handle owned = nullptr) : held_(owned) {}
  ref(const ref &) = delete;
  ref &operator=(const ref &) = delete;
  ~ref() { drop(held_); }

  handle get() const { return held_; }
  void reset(handle owned) {
    drop(held_);
    held_ = owned;
  }
  handle release() {
    handle given = held_;
    held_ = nullptr;
    return given;
  }

private:
  handle held_;
};

/// Calls a method of `Hooks`, in executor/bridge/hooks.py. `format` is Py_BuildValue's, of a tuple.
handle hook(const char *name, const char *format, ...);
/// The same, for a method that raises.
[[noreturn]] void fail(const char *name, const char *format, ...);
/// Whether the exception that is being handled says only that a value does not fit a type.
bool is_refusal();

handle none();
handle make_bool(bool);
handle make_signed(long);
handle make_unsigned(unsigned long);
handle make_real(double);
handle make_complex(double, double);
handle make_text(const void *units, std::size_t count, int width);
handle make_list();
/// These take over the reference to their last argument.
void append(handle list, handle item);
handle to_tuple(handle list);
handle call_with(handle function, handle argument);
/// An object that calls `destroy`, with the lock, when Python drops it.
handle make_owner(void *owned, void (*destroy)(void *));

/// Pauses the garbage collector, which would walk a growing list of tuples again and again.
class uncollected {
public:
  uncollected();
  uncollected(const uncollected &) = delete;
  ~uncollected();

private:
  bool was_on_;
};

/// Python's own classes, without their subclasses.
enum class builtin { none, boolean, integer, real, text, list, tuple, dict, other };
builtin class_of(handle);
bool is_array(handle);
bool is_object(handle);

void *to_address(handle);
long to_signed(handle, long least, long most, type);
unsigned long to_unsigned(handle, unsigned long most, type);
double to_real(handle, type);
float to_float(handle, type);
/// The bytes of a `bytes`, or the UTF-8 of a `str`. They last as long as it does.
std::string_view to_view(handle, type);

/// The elements of a collection, as they were when this was made.
class items {
public:
  items(handle collection, type target, bool is_map = false);
  std::size_t size() const { return size_; }
  handle operator[](std::size_t index) const;
  void expect(std::size_t size, type target) const;

private:
  ref tuple_;
  std::size_t size_;
};

/// Contiguous in C's order or in Fortran's; along rows only, or columns only; or not at all.
enum class layout : char { c = 'C', fortran = 'F', rows = 'c', columns = 'f', any = 'A' };

/// The memory of an array. Unless it must be `writable`, it may be that of a converted copy.
class buffer {
public:
  static constexpr int max_rank = 64;

  /// `wanted` has `rank` lengths, each -1 for any. With a negative rank, any shape will do.
  buffer(handle array, char code, int rank, const long *wanted, layout, bool writable, type target);

  void *data;
  long shape[max_rank], steps[max_rank]; ///< Steps count elements.

private:
  ref array_;
};

/// A copy of contiguous numbers; or with an `owner`, whose reference it takes over, they
/// themselves.
handle make_array(const void *data, char code, int rank, const long *shape, layout, handle owner,
                  bool frozen);

/// While it lives, this thread runs C++ and other threads may run Python.
class unlocked {
public:
  unlocked();
  unlocked(const unlocked &) = delete;
  ~unlocked();

private:
  void *state_;
};

/// A Python callable that C++ may keep. Any thread may copy and destroy it, without the lock.
class callable {
public:
  explicit callable(handle function);
  callable(const callable &);
  callable &operator=(const callable &) = delete;
  ~callable();

  /// Holds the lock while it lives, on any thread.
  class entered {
  public:
    explicit entered(const callable &);
    entered(const entered &) = delete;
    ~entered();
    handle call(handle list) const;

  private:
    handle function_, outer_hooks_;
    int state_;
  };

private:
  handle function_, hooks_;
};

} // namespace __livecxx::py

#pragma GCC visibility pop
