// Copies C++ values into Python. A *frozen* copy is one whose original C++ still has.

#pragma once

#include <livecxx/python/types.hpp>

namespace __livecxx::py {

template <class T> handle make(T &value, bool frozen);

template <class T> void destroy(void *owned) {
  const unlocked outside; // A destructor may wait for a thread that calls Python.
  delete static_cast<T *>(owned);
}

/// A proxy, which takes over `*made`.
template <class T> handle own(T *made, bool is_const) {
  void *address = const_cast<std::remove_cv_t<T> *>(made);
  return hook("owned", "(kikN)", type_id<T>(), is_const, address, make_owner(address, destroy<T>));
}

/// Where an object is. Python must not keep that.
template <class T> handle place(T &found, int argument = -1) {
  return hook("place", "(kiki)", type_id<T>(), __is_const(T), __builtin_addressof(found), argument);
}

template <class T> handle make_element(const T &value, bool frozen);

template <class T> handle make_fields(const T &value) {
  ref list(make_list());
  const auto &[... field] = value;
  (append(list.get(), make_element(field, true)), ...);
  return list.release();
}

template <class T> handle make_element(const T &value, bool frozen) {
  if constexpr (is_value<T>) {
    return make(value, frozen);
  } else if constexpr (!is_element<T>()) {
    return hook("uncopied", "(k)", type_id<T>());
  } else if constexpr (is_rebuildable<T>()) {
    return hook("record", "(kNN)", type_id<T>(), make_fields(value), none());
  } else if constexpr (is_struct<T>()) {
    ref copy(own(::new T(value), true));
    return hook("record", "(kNO)", type_id<T>(), make_fields(value), copy.get());
  } else {
    if constexpr (__is_pointer(T))
      if (!value)
        return none();
    return own(::new T(value), frozen);
  }
}

template <class T> handle make_elements(T &range, bool frozen) {
  ref list(make_list());
  using E = element_of<T>;
  const uncollected quickly;
  if constexpr (!is_value<E> && is_rebuildable<E>()) {
    ref record(hook("record_class", "(k)", type_id<E>()));
    for (const E &each : range)
      append(list.get(), call_with(record.get(), make_fields(each)));
  } else {
    for (auto &&each : range)
      append(list.get(), make_element<E>(each, frozen));
  }
  return list.release();
}

template <class T> handle make_number(T value) {
  if constexpr (is_any<T, bool>)
    return make_bool(value);
  else if constexpr (__is_floating_point(T))
    return make_real(static_cast<double>(value));
  else if constexpr (__is_class(T))
    return make_complex(static_cast<double>(value.real()), static_cast<double>(value.imag()));
  else if constexpr (__is_signed(T))
    return make_signed(value);
  else
    return make_unsigned(static_cast<unsigned long>(value));
}

template <class T> handle make_string(const T &text) {
  if constexpr (__is_pointer(T)) {
    return text ? make_text(text, __builtin_strlen(text), 1) : none();
  } else {
    std::size_t count = std::size(text);
    if constexpr (__is_array(T))
      for (count = 0; count < std::size(text) && text[count];)
        ++count;
    return make_text(std::data(text), count, sizeof *std::data(text));
  }
}

/// `value` is contiguous numbers, a plain matrix or an ndarray.
template <class T> handle make_numbers(T &value, handle owner, bool frozen) {
  if constexpr (family_of<T> == family::matrix) {
    const long shape[] = {T::IsVectorAtCompileTime ? value.size() : value.rows(), value.cols()};
    return make_array(value.data(), code_of<typename T::Scalar>(), 2 - T::IsVectorAtCompileTime,
                      shape, T::IsRowMajor ? layout::c : layout::fortran, owner, frozen);
  } else if constexpr (family_of<T> == family::ndarray) {
    return make_array(value.data(), code_of<element_of<T>>(), value.shape().size(),
                      reinterpret_cast<const long *>(value.shape().data()), layout::c, owner,
                      frozen);
  } else {
    using inner = block<element_of<T>>;
    long shape[inner::rank + 1] = {static_cast<long>(std::size(value))};
    inner::shape(shape + 1);
    return make_array(shape[0] ? &value[0] : nullptr, code_of<typename inner::scalar>(),
                      inner::rank + 1, shape, layout::c, owner, frozen);
  }
}

template <class T> handle make_map(const T &map, bool frozen) {
  ref keys(make_list()), values(make_list());
  for (const auto &[key, value] : map) {
    append(keys.get(), make_element(key, true));
    append(values.get(), make_element(value, frozen));
  }
  return hook("dictionary", "(OOi)", keys.get(), values.get(), frozen);
}

template <class T> handle make(T &value, bool frozen) {
  using U = std::remove_cv_t<T>;
  constexpr family is = family_of<U>;
  if constexpr (is_view<U>())
    frozen = true;
  if constexpr (is == family::number) {
    return make_number<U>(value);
  } else if constexpr (is == family::character) {
    const U unit = value;
    return make_text(&unit, 1, sizeof unit);
  } else if constexpr (is == family::enumeration) {
    return hook("enumerator", "(kN)", type_id<U>(),
                make_number(+static_cast<__underlying_type(U)>(value)));
  } else if constexpr (is == family::nothing) {
    return none();
  } else if constexpr (is == family::text) {
    return make_string(value);
  } else if constexpr (is == family::path) {
    return make_string(value.native());
  } else if constexpr (is == family::optional) {
    return value ? make_element(*value, frozen) : none();
  } else if constexpr (is == family::variant) {
    return std::visit([&](const auto &held) { return make_element(held, frozen); }, value);
  } else if constexpr (is == family::tuple) {
    ref list(make_list());
    const auto &[... part] = value;
    (append(list.get(), make_element(part, frozen)), ...);
    return to_tuple(list.release());
  } else if constexpr (is == family::map) {
    return make_map(value, frozen);
  } else if constexpr (is == family::set) {
    return hook("set", "(Ni)", make_elements(value, true), frozen);
  } else if constexpr (is == family::matrix) {
    const typename U::PlainObject &plain = value;
    return make_numbers(plain, nullptr, frozen);
  } else if constexpr (is == family::numbers || is == family::ndarray) {
    return make_numbers(value, nullptr, frozen);
  } else {
    handle list = make_elements(value, frozen);
    return frozen ? hook("frozen_list", "(N)", list) : list;
  }
}

/// NumPy's character for the column of a field, or 'O' if that holds Python's objects.
template <class F> constexpr char column_code() {
  if constexpr (family_of<F> == family::number &&
                !is_any<F, long double, std::complex<long double>>)
    return code_of<F>();
  else
    return 'O';
}

template <class... Fields> struct columns {
  static constexpr char codes[] = {column_code<Fields>()..., 0};
};
template <class T> auto columns_of(const T &row) {
  const auto &[... field] = row;
  return columns<bare<decltype(field)>...>();
}

/// Writes one field of a table's row, which has no padding, and gives the place of the next.
template <class F> char *put_field(char *at, const F &field) {
  if constexpr (column_code<bare<F>>() != 'O') {
    const bare<F> number = field;
    __builtin_memcpy(at, &number, sizeof number);
    return at + sizeof number;
  } else {
    handle made = make_element(field, true), placeholder;
    __builtin_memcpy(&placeholder, at, sizeof made);
    __builtin_memcpy(at, &made, sizeof made);
    drop(placeholder);
    return at + sizeof made;
  }
}

/// A range of structs as one array, with no Python object for a row or a number.
template <class T> handle make_table(T &range, bool frozen) {
  using E = element_of<T>;
  std::size_t left = std::size(range);
  ref table(hook("empty_table", "(kski)", type_id<E>(),
                 decltype(columns_of(some<const E>()))::codes, left, frozen));
  if (class_of(table.get()) == builtin::none) // There is no NumPy.
    return make(range, frozen);
  auto *at = static_cast<char *>(to_address(ref(hook("address_of", "(O)", table.get())).get()));
  const uncollected quickly;
  for (const E &row : range) {
    if (!left--)
      break;
    const auto &[... field] = row;
    ((at = put_field(at, field)), ...);
  }
  return table.release();
}

/// As `make`, for a value that is no part of another.
template <class T> handle make_whole(T &value, bool frozen) {
  if constexpr (family_of<T> == family::vector && (has<size_of, T> || __is_array(T)))
    if constexpr (!is_value<element_of<T>> && is_rebuildable<element_of<T>>())
      return make_table(value, frozen || is_view<bare<T>>());
  return make(value, frozen);
}

template <class T> using capacity_of = decltype(some<T>().capacity());

/// A value that C++ has given up. Numbers on the heap go to NumPy where they lie.
template <class T> handle give(T &value) {
  constexpr family is = family_of<T>;
  if constexpr (is == family::matrix && !is_view<bare<T>>()) {
    auto *kept = ::new typename T::PlainObject(std::move(value));
    return make_numbers(*kept, make_owner(kept, destroy<typename T::PlainObject>), false);
  } else if constexpr (is == family::ndarray || (is == family::numbers && has<capacity_of, T>)) {
    auto *kept = ::new std::remove_cv_t<T>(std::move(value));
    return make_numbers(*kept, make_owner(kept, destroy<T>), false);
  } else {
    return make_whole(value, false);
  }
}

/// A variable or a field: a copy of its value if it has one in Python, or else its place.
/// A scalar is taken by value, since a bit-field or a constant has no address.
template <class T, std::enable_if_t<__is_arithmetic(bare<T>) || __is_enum(bare<T>), int> = 0>
handle view(const T &found) {
  if constexpr (is_value<T>)
    return make(found, true);
  else
    return own(::new T(found), true);
}
template <class T, std::enable_if_t<!__is_arithmetic(bare<T>) && !__is_enum(bare<T>), int> = 0>
handle view(T &&found) {
  if constexpr (is_any<bare<T>, ref>) {
    return found.release();
  } else if constexpr (is_value<std::remove_reference_t<T>>) {
    return make_whole(found, true);
  } else if constexpr (!__is_lvalue_reference(T)) {
    return make_element(found, true);
  } else {
    if constexpr (__is_pointer(bare<T>))
      if (!found)
        return none();
    return place(found);
  }
}

} // namespace __livecxx::py
