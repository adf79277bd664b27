// Sorts C++ types by what they become in Python. docs/python.md has the same as a table.

#pragma once

#include <livecxx/ndarray.hpp>
#include <livecxx/printing.hpp>
#include <livecxx/python/runtime.hpp>

#include <complex>
#include <functional>
#include <optional>
#include <tuple>
#include <variant>

namespace __livecxx::py {

enum class family {
  number,
  character,
  enumeration,
  nothing,
  text,
  path,
  optional,
  variant,
  tuple,
  map,
  set,
  numbers, ///< contiguous ones, perhaps in blocks of a fixed shape
  vector,  ///< any other range
  matrix,  ///< Eigen's
  ndarray,
  // Those from here on are not copied into values of Python's.
  function,
  pointer,
  object,
};

template <class T, template <class...> class Template> constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T, class... Others> constexpr bool is_any = (__is_same(T, Others) || ...);

template <class T> constexpr bool is_ndarray = false;
template <class T, std::size_t Rank> constexpr bool is_ndarray<livecxx::ndarray<T, Rank>> = true;

/// A class of the user's stays an object even if it is a range, so that it keeps its methods.
template <class T> constexpr bool is_standard() {
  const char *name = __PRETTY_FUNCTION__; // It ends in "[T = the type]".
  while (*name != '=')
    ++name;
  return __builtin_strncmp(name, "= std::", 7) == 0;
}

template <class T>
constexpr bool is_character = is_any<T, char, wchar_t, char16_t, char32_t, bare<decltype(*u8"")>>;

/// NumPy's character for a type, or 0.
template <class T> constexpr char code_of() {
  if constexpr (is_any<T, bool>)
    return '?';
  else if constexpr (is_any<T, std::byte>)
    return 'B';
  else if constexpr (__is_integral(T) && !is_character<T>)
    return (__is_signed(T) ? " bh i   l       " : " BH I   L       ")[sizeof(T) % 16] *
           (sizeof(T) <= 8);
  else
    return is_any<T, float>                       ? 'f'
           : is_any<T, double>                    ? 'd'
           : is_any<T, long double>               ? 'g'
           : is_any<T, std::complex<float>>       ? 'F'
           : is_any<T, std::complex<double>>      ? 'D'
           : is_any<T, std::complex<long double>> ? 'G'
                                                  : 0;
}

/// `T` as nested arrays of a fixed shape.
template <class T> struct block {
  using scalar = std::remove_cv_t<T>;
  static constexpr int rank = 0;
  static void shape(long *) {}
};
template <class T, std::size_t N> struct block<T[N]> : block<T> {
  static constexpr int rank = block<T>::rank + 1;
  static constexpr long length = N;
  static void shape(long *lengths) {
    *lengths = N;
    block<T>::shape(lengths + 1);
  }
};
template <class T, std::size_t N> struct block<std::array<T, N>> : block<T[N]> {
  static constexpr long length = N;
};
template <class T> struct block<std::array<T, 0>> : block<T> {
  static constexpr int rank = block<T>::rank + 1;
  static constexpr long length = 0;
  static void shape(long *lengths) {
    *lengths = 0;
    block<T>::shape(lengths + 1);
  }
};

template <class T> using data_of = decltype(std::data(some<T>()));
template <class T> using traits_of = typename T::traits_type;
template <class T> using mapped_of = typename T::mapped_type;
template <class T> using key_of = typename T::key_type;
template <class T> using tuple_size_of = decltype(std::tuple_size<T>::value);
template <class T> using path_text_of = decltype(some<T>().generic_u32string());
template <class T>
using unique_insert_of = decltype(some<T>().insert(some<typename T::value_type>()).second);
template <class T> using valarray_of = decltype(some<T>().cshift(0));
template <class T> using dense_of = decltype(some<typename T::PlainObject>().outerStride());
template <class T> using fixed_end_of = decltype(some<iterator_of<T>>() = end(some<T>()));
template <class T>
using binding_size_of = std::enable_if_t<(__builtin_structured_binding_size(T) > 0)>;
template <class T> using complete = decltype(sizeof(T));

template <class T, class = void> struct element {
  using type = bare<decltype(*begin(some<T>()))>;
};
template <class T> struct element<T, std::void_t<typename T::value_type>> {
  using type = std::remove_cv_t<typename T::value_type>;
};
template <class T> using element_of = typename element<std::remove_cv_t<T>>::type;

template <class T> constexpr family classify();
template <class T> constexpr family family_of = classify<std::remove_cv_t<T>>();
template <class T> constexpr bool is_value = family_of<T> < family::function;

/// Whether a container of these can be copied into Python.
template <class T> constexpr bool is_element() {
  if constexpr (is_value<T> || __is_pointer(T))
    return true;
  else if constexpr (__is_class(T) && is_standard<T>() && has<iterator_of, T>)
    return false; // A container claims to be copyable whatever it holds.
  else if constexpr (has<complete, T>)
    return __is_constructible(T, const T &);
  else
    return false;
}

/// Whether `T` is a struct of the user's or a library's, with public fields and no others.
template <class T> constexpr bool is_struct() {
  if constexpr (__is_class(T) && has<complete, T> && !is_standard<T>())
    return !has<tuple_size_of, T> && has<binding_size_of, T>;
  else
    return false;
}

/// Whether its fields are all that there is to it.
template <class T> constexpr bool is_rebuildable() {
  if constexpr (is_struct<T>())
    return __is_aggregate(T) && __is_constructible(T) && __is_assignable(T &, T &&);
  else
    return false;
}

template <class T> constexpr bool holds_elements = false;
template <template <class...> class Template, class... Parts>
constexpr bool holds_elements<Template<Parts...>> = (is_element<bare<Parts>>() && ...);

template <class T> constexpr family classify_range() {
  using E = element_of<T>;
  constexpr bool is_contiguous = has<data_of, T> || has<valarray_of, T>;
  if constexpr (is_character<E> && (has<traits_of, T> || __is_array(T)))
    return family::text;
  else if constexpr (is_contiguous && code_of<typename block<E>::scalar>())
    return family::numbers;
  else if constexpr (!is_element<E>())
    return family::object;
  else if constexpr (has<unique_insert_of, T> && has<key_of, T>)
    return has<mapped_of, T> ? family::map : family::set;
  else
    return family::vector;
}

template <class T> constexpr family classify_class() {
  if constexpr (is_a<T, std::function>)
    return family::function;
  else if constexpr (is_ndarray<T>)
    return code_of<typename T::value_type>() ? family::ndarray : family::object;
  else if constexpr (!is_standard<T>())
    return has<dense_of, T> ? family::matrix : family::object;
  else if constexpr (is_any<T, std::monostate, std::nullopt_t>)
    return family::nothing;
  else if constexpr (is_a<T, std::optional>)
    return holds_elements<T> ? family::optional : family::object;
  else if constexpr (is_a<T, std::variant>)
    return holds_elements<T> ? family::variant : family::object;
  else if constexpr (is_a<T, std::pair> || is_a<T, std::tuple>)
    return holds_elements<T> ? family::tuple : family::object;
  else if constexpr (has<path_text_of, T>)
    return family::path;
  else if constexpr (has<size_of, T> ? has<iterator_of, T> : has<fixed_end_of, T>)
    return classify_range<T>(); // Any other range may have no end.
  else
    return family::object;
}

template <class T> constexpr family classify() {
  if constexpr (is_character<T>)
    return family::character;
  else if constexpr (code_of<T>() != 0)
    return family::number;
  else if constexpr (__is_enum(T))
    return family::enumeration;
  else if constexpr (is_any<T, std::nullptr_t>)
    return family::nothing;
  else if constexpr (is_any<T, const char *, char *>)
    return family::text;
  else if constexpr (__is_pointer(T))
    return family::pointer;
  else if constexpr (__is_bounded_array(T))
    return classify_range<T>();
  else if constexpr (__is_class(T) && has<complete, T>)
    return classify_class<T>();
  else
    return family::object;
}

// The types that refer to numbers which they do not own.

#ifdef __cpp_lib_span
template <class T> using span = std::span<T>;
template <class T> constexpr bool is_span = false;
template <class T, std::size_t N> constexpr bool is_span<std::span<T, N>> = true;
#else
/// What a template gets for an array, before C++20.
template <class T> struct span {
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  static constexpr std::size_t extent = -1;

  span(T *first, std::size_t count) : first(first), count(count) {}
  T *data() const { return first; }
  T *begin() const { return first; }
  T *end() const { return first + count; }
  std::size_t size() const { return count; }
  T &operator[](std::size_t index) const { return first[index]; }

  T *first;
  std::size_t count;
};
template <class T> constexpr bool is_span = is_a<T, span>;
#endif

/// Whether `T` refers to elements that it does not own, so that a change to a copy would be lost.
template <class T> constexpr bool is_view() {
  if constexpr (family_of<T> == family::matrix)
    return (T::Flags & 0x20) && !is_any<T, typename T::PlainObject>; // Eigen's `LvalueBit`
#ifdef __cpp_lib_ranges
  else if constexpr (family_of<T> == family::numbers || family_of<T> == family::vector)
    return std::ranges::enable_view<T>;
#endif
  else
    return is_span<T>;
}

/// The arguments of an `Eigen::Ref` or an `Eigen::Map`, which this header cannot name.
template <class T, class = void> struct matrix_view : std::false_type {};
template <template <class, int, class> class View, class Matrix, int Options, class Stride>
struct matrix_view<View<Matrix, Options, Stride>,
                   std::void_t<dense_of<Matrix>, decltype(Stride::OuterStrideAtCompileTime)>>
    : std::true_type {
  using matrix = Matrix;
  using stride = Stride;
  using map = std::conditional_t<__is_const(Matrix),
                                 typename Matrix::template StridedConstMapType<Stride>::type,
                                 typename Matrix::template StridedMapType<Stride>::type>;
};

} // namespace __livecxx::py
