// Makes C++ values from Python's. Nothing is truncated or wrapped: what does not fit raises.

#pragma once

#include <livecxx/python/callbacks.hpp>

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace __livecxx::py {

/// How long a value may be used. Only for a `call` may it point into a Python object.
enum class use { call, lasting };

/// `T`, as a function can return it.
template <class T> struct storable {
  using type = T;
};
template <class T> using stored = typename storable<std::remove_cv_t<T>>::type;
template <class T, std::size_t N> struct storable<T[N]> {
  using type = std::array<stored<T>, N>;
};

template <class T, use Use = use::lasting> stored<T> from(handle);

template <class T, class Value> void put(T &target, Value &&value) {
  if constexpr (__is_array(T))
    for (std::size_t index = 0; index < std::size(target); ++index)
      put(target[index], std::move(value[index]));
  else
    target = std::move(value);
}

template <class T> T number_from(handle value) {
  if constexpr (is_any<T, float>) {
    return to_float(value, type_id<T>());
  } else if constexpr (__is_floating_point(T)) {
    return to_real(value, type_id<T>());
  } else if constexpr (__is_class(T)) {
    ref pair(hook("complex", "(Ok)", value, type_id<T>()));
    const items parts(pair.get(), type_id<T>());
    using part = typename T::value_type;
    return T(number_from<part>(parts[0]), number_from<part>(parts[1]));
  } else if constexpr (__is_signed(T)) {
    constexpr long most = static_cast<long>(~0UL >> (65 - 8 * sizeof(T)));
    return static_cast<T>(to_signed(value, -most - 1, most, type_id<T>()));
  } else {
    constexpr unsigned long most = is_any<T, bool> ? 1 : ~0UL >> (64 - 8 * sizeof(T));
    return static_cast<T>(to_unsigned(value, most, type_id<T>()));
  }
}

template <class Unit> std::basic_string<Unit> string_from(handle value, type target) {
  ref bytes(hook("encoded", "(Oik)", value, static_cast<int>(sizeof(Unit)), target));
  const std::string_view units = to_view(bytes.get(), target);
  return {reinterpret_cast<const Unit *>(units.data()), units.size() / sizeof(Unit)};
}

template <class T, use Use> stored<T> text_from(handle value) {
  if constexpr (__is_array(T)) {
    const auto text = string_from<element_of<T>>(value, type_id<T>());
    stored<T> units{};
    if (text.size() >= units.size())
      fail("wrong_length", "(kkk)", text.size(), units.size() - 1, type_id<T>());
    text.copy(units.data(), text.size());
    return units;
  } else if constexpr (has<capacity_of, T>) {
    const auto text = string_from<typename T::value_type>(value, type_id<T>());
    return T(text.data(), text.size());
  } else if constexpr (Use == use::call && is_any<T, std::string_view>) {
    return to_view(value, type_id<T>());
  } else {
    if constexpr (__is_pointer(T))
      if (class_of(value) == builtin::none)
        return nullptr;
    if constexpr (Use == use::call && is_any<T, const char *>) {
      const std::string_view text = to_view(value, type_id<T>());
      if (text.find('\0') != text.npos)
        fail("embedded_null", "()");
      return text.data();
    }
    fail("borrows", "(k)", type_id<T>());
  }
}

/// Whether values of that class of Python's are most naturally a `T`.
template <class T> bool suits(builtin given) {
  constexpr family is = family_of<T>;
  switch (given) {
  case builtin::boolean:
    return is_any<T, bool>;
  case builtin::integer:
    return is == family::number && __is_integral(T) && !is_any<T, bool>;
  case builtin::real:
    return is_any<T, double>;
  case builtin::text:
    return is == family::text;
  case builtin::list:
    return is == family::vector || is == family::numbers;
  case builtin::tuple:
    return is == family::tuple;
  default:
    return is != family::number || __is_class(T);
  }
}

template <use Use, class... Choices>
std::variant<Choices...> variant_from(handle value, std::variant<Choices...> *) {
  using T = std::variant<Choices...>;
  std::optional<T> made;
  const auto attempt = [&](auto *choice, bool naturally) {
    using Choice = bare<decltype(*choice)>;
    if (made || suits<Choice>(class_of(value)) != naturally ||
        (is_any<Choice, bool> && class_of(value) == builtin::integer))
      return;
    try {
      made.emplace(std::in_place_type<Choice>, from<Choice, Use>(value));
    } catch (...) {
      if (!is_refusal())
        throw;
    }
  };
  for (bool naturally : {true, false})
    (attempt(static_cast<Choices *>(nullptr), naturally), ...);
  if (!made)
    fail("refuse", "(Ok)", value, type_id<T>());
  return std::move(*made);
}

template <class T, use Use, std::size_t... Index>
T tuple_from(handle value, std::index_sequence<Index...>) {
  const items parts(value, type_id<T>());
  parts.expect(sizeof...(Index), type_id<T>());
  return T{from<bare<std::tuple_element_t<Index, T>>, Use>(parts[Index])...};
}

template <class T> using fixed_length_of = decltype(block<T>::length);

template <class T, use Use> stored<T> range_from(handle value) {
  using E = element_of<T>;
  const items given(value, type_id<T>(), has<mapped_of, T>);
  if constexpr (has<fixed_length_of, T>) {
    given.expect(block<T>::length, type_id<T>());
    stored<T> made{};
    for (std::size_t index = 0; index < given.size(); ++index)
      put(made[index], from<E, Use>(given[index]));
    return made;
  } else if constexpr (has<valarray_of, T>) {
    T made(given.size());
    for (std::size_t index = 0; index < given.size(); ++index)
      made[index] = from<E, Use>(given[index]);
    return made;
  } else if constexpr (has<key_of, T>) {
    T made;
    for (std::size_t index = 0; index < given.size(); ++index)
      made.insert(from<E, Use>(given[index]));
    return made;
  } else {
    std::vector<E> made;
    made.reserve(given.size());
    for (std::size_t index = 0; index < given.size(); ++index)
      made.push_back(from<E, Use>(given[index]));
    if constexpr (is_any<T, std::vector<E>>)
      return made;
    else
      return T(std::make_move_iterator(made.begin()), std::make_move_iterator(made.end()));
  }
}

template <class T> using allocator_of = typename T::allocator_type;
/// Whether a range holds its elements itself, as no view does.
template <class T>
constexpr bool is_container =
    has<fixed_length_of, T> || has<allocator_of, T> || has<valarray_of, T>;

template <class T> stored<T> numbers_from(handle value) {
  using E = element_of<T>;
  long shape[block<E>::rank + 1] = {-1};
  block<E>::shape(shape + 1);
  if constexpr (has<fixed_length_of, T>)
    shape[0] = block<T>::length;
  const buffer given(value, code_of<typename block<E>::scalar>(), block<E>::rank + 1, shape,
                     layout::c, false, type_id<T>());
  const auto *first = static_cast<const E *>(given.data);
  if constexpr (has<fixed_length_of, T>) {
    stored<T> made;
    __builtin_memcpy(&made, first, block<T>::length * sizeof(E));
    return made;
  } else if constexpr (has<valarray_of, T>) {
    return T(first, given.shape[0]);
  } else {
    return T(first, first + given.shape[0]);
  }
}

/// The memory of an array that has the shape of Eigen's `Matrix`.
template <class Matrix> class matrix_buffer : public buffer {
public:
  matrix_buffer(handle array, layout order, bool writable, type target)
      : buffer(array, code_of<typename Matrix::Scalar>(), 2 - is_vector, wanted, order, writable,
               target) {}

  long rows() const { return is_vector && Matrix::RowsAtCompileTime == 1 ? 1 : shape[0]; }
  long columns() const { return !is_vector ? shape[1] : rows() == shape[0] ? 1 : shape[0]; }
  long inner_step() const { return steps[!is_vector && Matrix::IsRowMajor]; }
  long outer_step() const { return is_vector ? shape[0] * steps[0] : steps[!Matrix::IsRowMajor]; }

  static constexpr bool is_vector = Matrix::IsVectorAtCompileTime;
  static constexpr layout contiguous = Matrix::IsRowMajor ? layout::c : layout::fortran;

private:
  static constexpr long wanted[] = {is_vector ? long{Matrix::SizeAtCompileTime}
                                              : long{Matrix::RowsAtCompileTime},
                                    Matrix::ColsAtCompileTime};
};

template <class T> T matrix_from(handle value) {
  if constexpr (is_any<T, typename T::PlainObject>) {
    const matrix_buffer<T> given(value, matrix_buffer<T>::contiguous, false, type_id<T>());
    return T(
        T::Map(static_cast<const typename T::Scalar *>(given.data), given.rows(), given.columns()));
  } else {
    fail("borrows", "(k)", type_id<T>());
  }
}

template <class T> T ndarray_from(handle value) {
  typename T::shape_type shape;
  shape.fill(-1);
  const buffer given(value, code_of<element_of<T>>(), shape.size(),
                     reinterpret_cast<const long *>(shape.data()), layout::c, false, type_id<T>());
  std::copy_n(given.shape, shape.size(), shape.begin());
  return T(shape, static_cast<const element_of<T> *>(given.data));
}

template <class T> T returned(handle value) { return from<T>(value); }

/// By an implicit conversion, which a thunk of its own makes.
template <class T> T converted_from(handle value) {
  ref pair(hook("converted", "(Ok)", value, type_id<T>()));
  return std::move(*static_cast<T *>(to_address(items(pair.get(), type_id<T>())[1])));
}

/// Assigns the fields from that `Index` on. It names each, since no reference binds to a bit-field.
template <use Use, std::size_t Index = 0, class T> void fill(T &made, const items &given) {
  auto &[... fields] = made;
  if constexpr (Index < sizeof...(fields)) {
    using Field = decltype(fields...[Index]);
    auto value = from<Field, Use>(given[Index]);
    if constexpr (__is_integral(Field) || __is_enum(Field)) {
      if ((fields...[Index] = value) != value)
        fail("too_wide", "(O)", given[Index]);
    } else {
      put(fields...[Index], value);
    }
    fill<Use, Index + 1>(made, given);
  }
}

template <class T, use Use> T object_from(handle value) {
  if constexpr (is_rebuildable<T>()) {
    ref listed(hook("fields", "(Ok)", value, type_id<T>()));
    if (class_of(listed.get()) != builtin::none) {
      const items given(listed.get(), type_id<T>());
      given.expect(__builtin_structured_binding_size(T), type_id<T>());
      T made{};
      fill<Use>(made, given);
      return made;
    }
  }
  return converted_from<T>(value);
}

template <class T, use Use> stored<T> from(handle value) {
  using U = std::remove_cv_t<T>;
  constexpr family is = family_of<U>;
  if constexpr (__is_class(U) && is_value<U> && is != family::number)
    if (is != family::optional && is != family::variant && is_object(value))
      return converted_from<U>(value);

  if constexpr (is == family::number) {
    return number_from<U>(value);
  } else if constexpr (is == family::character) {
    if (class_of(value) == builtin::integer)
      return number_from<U>(value);
    const auto text = string_from<U>(value, type_id<U>());
    if (text.size() != 1)
      fail("wrong_length", "(kkk)", text.size(), 1UL, type_id<U>());
    return text[0];
  } else if constexpr (is == family::enumeration) {
    ref number(hook("enumerated", "(Ok)", value, type_id<U>()));
    return static_cast<U>(number_from<__underlying_type(U)>(number.get()));
  } else if constexpr (is == family::nothing) {
    if (class_of(value) != builtin::none)
      fail("refuse", "(Ok)", value, type_id<U>());
    if constexpr (is_any<U, std::nullopt_t>)
      return std::nullopt;
    else
      return {};
  } else if constexpr (is == family::text) {
    return text_from<U, Use>(value);
  } else if constexpr (is == family::path) {
    return U(string_from<char>(value, type_id<U>()));
  } else if constexpr (is == family::optional) {
    if (class_of(value) == builtin::none)
      return std::nullopt;
    return U(std::in_place, from<typename U::value_type, Use>(value));
  } else if constexpr (is == family::variant) {
    return variant_from<Use>(value, static_cast<U *>(nullptr));
  } else if constexpr (is == family::tuple) {
    return tuple_from<U, Use>(value, std::make_index_sequence<std::tuple_size_v<U>>());
  } else if constexpr (is == family::matrix) {
    return matrix_from<U>(value);
  } else if constexpr (is == family::ndarray) {
    return ndarray_from<U>(value);
  } else if constexpr (is_value<U> && !is_container<U>) {
    fail("borrows", "(k)", type_id<U>());
  } else if constexpr (is_value<U>) {
    if constexpr (is == family::numbers)
      if (is_array(value))
        return numbers_from<U>(value);
    return range_from<U, Use>(value);
  } else if constexpr (is_any<U, number_or_none>) {
    return {from<std::optional<double>>(value)};
  } else if constexpr (is_a<U, python_function>) {
    return U{callable(value)};
  } else if constexpr (is == family::function) {
    if (class_of(value) == builtin::none)
      return nullptr;
    if (is_object(value))
      return converted_from<U>(value);
    if constexpr (__is_reference(typename U::result_type))
      fail("borrows", "(k)", type_id<U>());
    else
      return python_function<typename U::result_type>{callable(value)};
  } else if constexpr (__is_array(U)) {
    fail("refuse", "(Ok)", value, type_id<U>());
  } else {
    if constexpr (is == family::pointer) {
      if (class_of(value) == builtin::none)
        return nullptr;
      if (is_array(value))
        fail("borrows", "(k)", type_id<U>());
      if (!is_object(value))
        fail("refuse", "(Ok)", value, type_id<U>());
    }
    return object_from<U, Use>(value);
  }
}

/// Gives false if `target` is constant.
template <class T, std::enable_if_t<!__is_const(T), int> = 0>
handle assign(T &target, handle value) {
  if constexpr (is_a<T, std::atomic>)
    target = from<typename T::value_type>(value);
  else
    put(target, from<T>(value));
  return make_bool(true);
}
template <class T> handle assign(const T &, handle) { return make_bool(false); }

template <class T, class Store> handle assign_bits(T old, handle value, Store store) {
  if (const T wanted = from<T>(value); store(wanted) != wanted) {
    store(old);
    fail("too_wide", "(O)", value);
  }
  return make_bool(true);
}

} // namespace __livecxx::py
