// A Python callable, as C++ calls it.

#pragma once

#include <livecxx/python/to_python.hpp>

namespace __livecxx::py {

/// An argument that C++ gives to Python. It is a copy, since Python may keep it.
template <class T> handle lend(T &&value) {
  using U = bare<T>;
  if constexpr (is_value<U>)
    return make_whole(value, true);
  else if constexpr (!__is_lvalue_reference(T) && !__is_pointer(U) && !is_element<U>())
    return own(::new U(std::move(value)), false);
  else if constexpr (__is_pointer(U))
    return make_element(value, true);
  else if constexpr (is_element<U>())
    return own(::new U(value), true);
  else
    return own(::new auto(__builtin_addressof(value)), true);
}

/// Whether a callback may fill an argument of this type, as that of an ODE solver does.
template <class Argument> constexpr bool is_output() {
  using T = bare<Argument>;
  constexpr bool is_reference = is_any<Argument, T &>;
  if constexpr (family_of<T> == family::matrix)
    return is_view<T>() || (is_reference && is_any<T, typename T::PlainObject>);
  else if constexpr (family_of<T> != family::numbers)
    return false;
  else if constexpr (is_span<T>)
    return !__is_const(typename T::element_type) && !block<element_of<T>>::rank;
  else
    return is_reference && !is_view<T>() && !block<element_of<T>>::rank;
}

/// An argument of a callback.
template <class Argument, bool = is_output<Argument>()> struct lent {
  handle give(Argument &value) { return lend(static_cast<Argument &&>(value)); }
  void take_back(Argument &) {}
};

/// Python gets a writable copy. Only what it changes goes back, since other threads may write too.
template <class Argument> struct lent<Argument, true> {
  using T = bare<Argument>;

  handle give(Argument &value) {
    before.reset(make(value, true));
    after.reset(hook("writable_copy", "(O)", before.get()));
    return share(after.get());
  }

  void take_back(Argument &value) {
    drop(hook("freeze", "(O)", after.get()));
    if constexpr (family_of<T> != family::matrix) {
      store<element_of<T>>(1, std::size(value), 1, [&](long at, long) { return &value[at]; });
    } else {
      auto &target = const_cast<T &>(value); // A constant `Ref` still has writable elements.
      if constexpr (T::IsVectorAtCompileTime)
        store<typename T::Scalar>(1, value.size(), 1, [&](long at, long) { return &target(at); });
      else
        store<typename T::Scalar>(2, value.rows(), value.cols(),
                                  [&](long row, long column) { return &target(row, column); });
    }
  }

  template <class N, class Address> void store(int rank, long rows, long columns, Address address) {
    const long shape[] = {rows, columns};
    const buffer old(before.get(), code_of<N>(), rank, shape, layout::any, false, type_id<T>());
    const buffer now(after.get(), code_of<N>(), rank, shape, layout::any, false, type_id<T>());
    const auto at = [&](const buffer &in, long row, long column) {
      return static_cast<const N *>(in.data) + row * in.steps[0] + column * in.steps[rank - 1];
    };
    for (long row = 0; row < rows; ++row)
      for (long column = 0; column < columns; ++column)
        if (__builtin_memcmp(at(old, row, column), at(now, row, column), sizeof(N)))
          *address(row, column) = *at(now, row, column);
  }

  ref before, after;
};

/// from_python.hpp defines this.
template <class T> T returned(handle value);

template <class Result> struct python_function {
  template <class... Arguments> Result operator()(Arguments &&...arguments) const {
    const callable::entered inside(function);
    return [&](lent<Arguments>... each) -> Result {
      ref list(make_list());
      (append(list.get(), each.give(arguments)), ...);
      ref result(inside.call(list.get()));
      (each.take_back(arguments), ...);
      if constexpr (!__is_void(Result))
        return returned<Result>(result.get());
    }(lent<Arguments>()...);
  }

  callable function;
};

/// What a template gets from a Python function, since it cannot say which type it wants.
struct number_or_none {
  operator double() const {
    if (!value)
      throw std::invalid_argument("a Python function returned None, and C++ needs a number");
    return *value;
  }

  std::optional<double> value;
};
using numeric_function = python_function<number_or_none>;

} // namespace __livecxx::py
