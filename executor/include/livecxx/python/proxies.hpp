// What `len`, `iter`, `str` and the like ask of an object. Each gives None where it does not apply.

#pragma once

#include <livecxx/python/invoke.hpp>

#include <sstream>

namespace __livecxx::py {

template <class T> using at_of = decltype(some<T>().at(some<typename T::key_type>()));
template <class T> using index_of = decltype(some<T>()[some<T>().size()]);
template <class T> using truth_of = decltype(static_cast<bool>(some<T>()));
template <class T> using cell_of = bare<decltype(some<T>()(some<T>().rows(), some<T>().cols()))>;

template <class T> bool is_map(T &) { return has<at_of, T>; }
template <class T> bool is_indexed(T &) { return has<index_of, T> && !has<key_of, T>; }

template <class T> ref length(T &subject) {
  if constexpr (has<size_of, T>)
    return ref(make_signed(static_cast<long>(subject.size())));
  else
    return ref(none());
}

template <class T> bool truth(T &subject) {
  if constexpr (has<truth_of, T>)
    return static_cast<bool>(subject);
  else if constexpr (has<size_of, T>)
    return subject.size() != 0;
  else
    return true;
}

/// Copies, since an iterator that Python kept could outlive what it points into. A map gives its
/// keys.
template <class T> ref elements(T &subject) {
  if constexpr (has<at_of, T>) {
    ref keys(make_list());
    for (const auto &each : subject)
      append(keys.get(), make_element(each.first, true));
    return ref(keys.release());
  } else if constexpr (!has<iterator_of, T>) {
    return ref(none());
  } else if constexpr (!is_element<element_of<T>>()) {
    return ref(none());
  } else {
    return ref(make_elements(subject, true));
  }
}

/// The numbers of a class that has `rows()`, `cols()` and `operator()`.
template <class T> ref cells(T &subject) {
  if constexpr (has<cell_of, T>) {
    if constexpr (code_of<cell_of<T>>() != 0) {
      const std::size_t rows = subject.rows(), columns = subject.cols();
      livecxx::ndarray<cell_of<T>, 2> copy({rows, columns});
      for (std::size_t row = 0; row < rows; ++row)
        for (std::size_t column = 0; column < columns; ++column)
          copy(row, column) = subject(row, column);
      return ref(give(copy));
    }
  }
  return ref(none());
}

template <class T> ref fields(T &subject) {
  if constexpr (is_struct<std::remove_cv_t<T>>())
    return ref(make_fields(subject));
  else
    return ref(none());
}

template <class T, class Print> ref printed(T &subject, Print print) {
  if constexpr (__is_class(T) && std::is_invocable_v<Print, std::ostream &, T &>) {
    std::ostringstream out;
    print(static_cast<std::ostream &>(out), subject);
    return ref(make_string(out.str()));
  } else {
    return ref(none());
  }
}

template <class Function> Function *only_pointer(int, Function *);

/// `take` gives the address of a name, and compiles only if that is one function.
template <class Take> handle function_pointer(Take take) {
  if constexpr (std::is_invocable_v<Take, int>)
    return keep(take(0));
  else
    return none();
}

/// The place of what a pointer, a smart pointer or an iterator leads to.
template <class T> ref target(T &pointer) {
  if constexpr (has<truth_of, T>)
    if (!pointer)
      return ref(none());
  if constexpr (__is_pointer(T))
    return ref(place(*pointer));
  else
    return ref(place(*pointer.operator->()));
}

} // namespace __livecxx::py
