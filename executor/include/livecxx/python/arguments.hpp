// How one Python value passes to one parameter: its cost, and what holds it during the call.

#pragma once

#include <livecxx/python/kinds.hpp>

namespace __livecxx::py {

/// The frontend writes this for a parameter whose type depends on a template's argument.
struct deduced;

/// A Python value. `Forms` are the types of parameter that it suggests where one is `deduced`.
template <class Kind, class... Forms> struct argument {};

template <class T> T &object_at(handle address) { return *static_cast<T *>(to_address(address)); }

struct refused {
  static constexpr long price = never;
  refused get();
};

/// A converted copy, for a parameter of type `P`.
template <class P, long Price> struct by_value {
  static constexpr long price = Price;
  explicit by_value(handle given) : value(from<bare<P>, use::call>(given)) {}
  P &&get() { return static_cast<P &&>(value); }

  stored<bare<P>> value;
};

/// A proxy's own object.
enum class passing { itself, address, target, target_address, moved };
template <class T, passing How> struct by_reference {
  static constexpr long price = static_cast<long>(How);
  explicit by_reference(handle given) : whole(object_at<T>(given)) {
    if constexpr (How == passing::target)
      if (!whole)
        fail("null_pointer", "()");
  }
  decltype(auto) get() {
    if constexpr (How == passing::itself)
      return (whole);
    else if constexpr (How == passing::address)
      return __builtin_addressof(whole);
    else if constexpr (How == passing::target)
      return *whole;
    else if constexpr (How == passing::target_address)
      return whole.get();
    else
      return std::move(whole);
  }

  T &whole;
};

/// An array in place, as a span or a pointer.
template <class View, class E, long Price> struct in_place {
  static constexpr long price = Price;
  explicit in_place(handle given)
      : memory(given, code_of<typename inner::scalar>(), __is_pointer(View) ? -1 : inner::rank + 1,
               wanted().data(), layout::c, !__is_const(E), type_id<View>()),
        view(make_view()) {}
  View &get() { return view; }

  using inner = block<std::remove_cv_t<E>>;
  static std::array<long, inner::rank + 1> wanted() {
    std::array<long, inner::rank + 1> shape{-1};
    if constexpr (!__is_pointer(View))
      shape[0] = static_cast<long>(View::extent);
    inner::shape(shape.data() + 1);
    return shape;
  }
  View make_view() const {
    if constexpr (__is_pointer(View))
      return static_cast<View>(memory.data);
    else
      return View(static_cast<E *>(memory.data), memory.shape[0]);
  }

  buffer memory;
  View view;
};

/// An array in place, as an `Eigen::Ref` or an `Eigen::Map`.
template <class View, long Price> struct matrix_in_place {
  static constexpr long price = Price;
  explicit matrix_in_place(handle given)
      : memory(given, order(), !__is_const(Matrix), type_id<View>()),
        map(static_cast<typename Matrix::Scalar *>(memory.data), memory.rows(), memory.columns(),
            stride()),
        view(map) {}
  View &get() { return view; }

  using Matrix = typename matrix_view<View>::matrix;
  using Stride = typename matrix_view<View>::stride;
  static constexpr long inner = Stride::InnerStrideAtCompileTime,
                        outer = Stride::OuterStrideAtCompileTime;
  static_assert(inner <= 1 && outer <= 0, "an array cannot pass with a fixed stride");

  static constexpr layout order() {
    if (inner < 0 && (outer < 0 || Matrix::IsVectorAtCompileTime))
      return layout::any;
    if (outer < 0 && !Matrix::IsVectorAtCompileTime)
      return Matrix::IsRowMajor ? layout::rows : layout::columns;
    return matrix_buffer<Matrix>::contiguous;
  }
  Stride stride() const {
    if constexpr (__is_constructible(Stride, long, long))
      return Stride(outer < 0 ? memory.outer_step() : 0, inner < 0 ? memory.inner_step() : inner);
    else if constexpr (inner < 0 || outer < 0)
      return Stride(inner < 0 ? memory.inner_step() : memory.outer_step());
    else
      return Stride();
  }

  matrix_buffer<Matrix> memory;
  typename matrix_view<View>::map map;
  View view;
};

/// A copy of a list, as a span of constants.
template <class View, long Price> struct span_of_copy {
  static constexpr long price = Price;
  explicit span_of_copy(handle given)
      : copy(from<decltype(copy), use::call>(given)), view(checked(), copy.size()) {}
  View &get() { return view; }

  auto *checked() {
    if (View::extent != std::size_t(-1) && View::extent != copy.size())
      fail("wrong_length", "(kkk)", copy.size(), View::extent, type_id<View>());
    return copy.data();
  }

  std::vector<element_of<View>> copy;
  View view;
};

template <class T> struct named {
  using type = T;
};

template <class T> using smart_target_of = decltype(*some<T>().get());

template <class T, class P> auto pass_instance() {
  if constexpr (is_any<P, deduced> || __is_convertible(T &, P)) {
    return named<by_reference<T, passing::itself>>();
  } else if constexpr (__is_pointer(bare<P>) && __is_convertible(T *, P)) {
    return named<by_reference<T, passing::address>>();
  } else if constexpr (__is_convertible(T &&, P)) {
    return named<by_reference<T, passing::moved>>();
  } else if constexpr (__is_pointer(T) && __is_class(std::remove_pointer_t<T>)) {
    constexpr bool fits = __is_convertible(std::remove_pointer_t<T> &, P);
    return named<std::conditional_t<fits, by_reference<T, passing::target>, refused>>();
  } else if constexpr (has<smart_target_of, T>) {
    if constexpr (__is_convertible(smart_target_of<T>, P))
      return named<by_reference<T, passing::target>>();
    else if constexpr (__is_pointer(bare<P>) && __is_convertible(decltype(some<T>().get()), P))
      return named<by_reference<T, passing::target_address>>();
    else
      return named<refused>();
  } else {
    return named<refused>();
  }
}

/// The cost of an array in place. If its numbers differ, it is a copy, or the call will say why
/// not.
template <class Scalar, int Wanted, class N, int Rank>
constexpr long in_place_cost(array<N, Rank> *) {
  if (Wanted && Wanted != Rank)
    return never;
  return code_of<Scalar>() == code_of<N>() ? 0 : 3 + least(cost<number<N>, Scalar>(), 50) * 4;
}
template <class Scalar, int Wanted> constexpr long in_place_cost(void *) { return never; }

/// What an array holds for a pointer to `E`: any numbers for `void`, and any bytes for `char`.
template <class Kind, class E> struct seen_as : named<E> {};
template <class N, int Rank> struct seen_as<array<N, Rank>, void> : named<N> {};
template <class N, int Rank> struct seen_as<array<N, Rank>, const void> : named<const N> {};
template <int Rank> struct seen_as<array<unsigned char, Rank>, char> : named<unsigned char> {};
template <> struct seen_as<bytes, const void> : named<const unsigned char> {};

template <class Kind, class View, class E> auto pass_contiguous() {
  using inner = block<std::remove_cv_t<E>>;
  if constexpr (code_of<typename inner::scalar>() != 0) {
    constexpr int rank = __is_pointer(View) ? 0 : inner::rank + 1;
    constexpr long price =
        in_place_cost<typename inner::scalar, rank>(static_cast<Kind *>(nullptr));
    // A list becomes an array on the way to a pointer.
    constexpr long copied = __is_const(E) && __is_pointer(View)
                                ? 4 + cost<Kind, std::vector<std::remove_cv_t<E>>>()
                                : never;
    if constexpr (least(price, copied) < never)
      return named<in_place<View, E, least(price, copied) + __is_pointer(View)>>();
    else
      return named<void>();
  } else {
    return named<void>();
  }
}

template <class Kind, class P, class... Forms> auto pass_copy() {
  using T = bare<P>;
  if constexpr (is_span<T>) {
    if constexpr (__is_const(typename T::element_type) && !is_any<element_of<T>, bool>)
      return named<span_of_copy<T, 2 + cost<Kind, std::vector<element_of<T>>>()>>();
    else
      return named<refused>();
  } else if constexpr (__is_lvalue_reference(P) && !__is_const(std::remove_reference_t<P>)) {
    return named<refused>(); // C++ would write to a copy.
  } else if constexpr (__is_array(T)) {
    return named<refused>();
  } else if constexpr (cost<Kind, T>() < never) {
    return named<by_value<P, cost<Kind, T>()>>();
  } else if constexpr (family_of<T> == family::object && sizeof...(Forms) > 0) {
    // One of the class's constructors may convert the value.
    using Own = __type_pack_element<0, Forms...>;
    if constexpr (!is_span<Own> && __is_convertible(Own, P))
      return named<by_value<Own, 100>>();
    else
      return named<refused>();
  } else {
    return named<refused>();
  }
}

template <class P, class T> auto pass(argument<instance<T>>) { return pass_instance<T, P>(); }

template <class P, class Kind, class... Forms> auto pass(argument<Kind, Forms...>) {
  using T = bare<P>;
  if constexpr (is_any<P, refused>) {
    return named<refused>();
  } else if constexpr (matrix_view<T>::value) {
    using Matrix = typename matrix_view<T>::matrix;
    constexpr long price =
        in_place_cost<typename Matrix::Scalar, 2 - Matrix::IsVectorAtCompileTime>(
            static_cast<Kind *>(nullptr));
    constexpr long copied = __is_const(Matrix) ? 1 + cost<Kind, Matrix>() : never;
    return named<matrix_in_place<T, least(price, copied)>>();
  } else if constexpr (is_span<T> || __is_pointer(T)) {
    using Target = typename std::pointer_traits<T>::element_type;
    using Element = typename seen_as<std::conditional_t<__is_pointer(T), Kind, void>, Target>::type;
    using Holder = typename decltype(pass_contiguous<Kind, T, Element>())::type;
    if constexpr (__is_void(Holder))
      return pass_copy<Kind, P, Forms...>();
    else
      return named<Holder>();
  } else {
    return pass_copy<Kind, P, Forms...>();
  }
}

/// The type of parameter that `Argument` is made for: `P`, or its form of that number.
template <class Argument, class P, std::size_t Form, class = void> struct parameter : named<P> {};
template <class Kind, class... Forms, std::size_t Form>
    struct parameter<argument<Kind, Forms...>, deduced, Form,
                     std::enable_if_t<!is_a<Kind, instance>>>
    : named < __type_pack_element<Form<sizeof...(Forms) ? Form : 0, Forms..., refused>> {};

template <class Argument, class P, std::size_t Form>
using holder =
    typename decltype(pass<typename parameter<Argument, P, Form>::type>(Argument()))::type;

} // namespace __livecxx::py
