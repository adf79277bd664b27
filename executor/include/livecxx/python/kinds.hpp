// The kinds of Python value that executor/bridge/kinds.py tells apart, and how well each suits a
// type.
//
// C++ has no rule for a list or a dict, so these *costs* extend its ranking of conversions. They
// also leave out every conversion that loses a fraction or a sign unseen.

#pragma once

#include <livecxx/python/from_python.hpp>

namespace __livecxx::py {

constexpr long never = 1L << 32;
/// For a conversion that only the values can confirm, such as of a tuple to the fields of a struct.
constexpr long unchecked = 1000;

/// The position of `T` among `Choices`, from 1; or `never`.
template <class T, class... Choices> constexpr long position() {
  long at = 0;
  return ((++at, __is_same(T, Choices)) || ...) ? at : never;
}

constexpr long least(long a, long b) { return a < b ? a : b; }
constexpr long most(long a, long b) { return a < b ? b : a; }

template <class Kind, class T> constexpr long cost();

template <class Kind, class... Choices> constexpr long best_choice(std::variant<Choices...> *) {
  long best = never;
  ((best = least(best, cost<Kind, Choices>())), ...);
  return best;
}

/// A Python value's cost as a `T`: 0 if that is its own type, and `never` or more if it cannot be
/// one.
template <class Kind, class T> constexpr long cost() {
  using U = std::remove_cv_t<T>;
  if constexpr (family_of<U> == family::optional)
    return least(Kind::template as<U>(), 1 + cost<Kind, typename U::value_type>());
  else if constexpr (family_of<U> == family::variant)
    return least(Kind::template as<U>(), 1 + best_choice<Kind>(static_cast<U *>(nullptr)));
  else
    return Kind::template as<U>();
}

template <class N> struct number {
  template <class T> static constexpr long as() {
    if constexpr (__is_same(T, N))
      return 0;
    constexpr long integer =
        position<T, int, long, long long, unsigned long, unsigned long long, unsigned, short,
                 unsigned short, signed char, unsigned char, std::byte>();
    constexpr long real = position<T, double, long double, float>();
    constexpr long complex =
        position<T, std::complex<double>, std::complex<long double>, std::complex<float>>();
    if constexpr (__is_integral(N))
      return least(least(integer, 12 + real), least(16 + complex, is_character<T> ? 20 : never));
    else
      return __is_class(N) ? complex : least(real, 4 + complex);
  }
};

struct nothing {
  template <class T> static constexpr long as() {
    constexpr family is = family_of<T>;
    if constexpr (is == family::object && __is_class(T) && is_standard<T>())
      return __is_convertible(std::nullptr_t, T) ? 2 : never;
    return is == family::nothing || is == family::optional ? 0
           : is == family::function || __is_pointer(T)     ? 1
                                                           : never;
  }
};

struct text {
  template <class T> static constexpr long as() {
    constexpr family is = family_of<T>;
    if constexpr (is_any<T, std::string, std::string_view, const char *>)
      return position<T, std::string, std::string_view, const char *>() - 1;
    if constexpr (is == family::text)
      return is_any<T, char *> ? never : 3;
    return is == family::path ? 4 : is == family::character ? 5 : never;
  }
};

/// An enumerator, or a record.
template <class U> struct exactly {
  template <class T> static constexpr long as() {
    if constexpr (__is_enum(U) && !__is_scoped_enum(U) && !__is_same(T, U))
      return 1 + number<int>::as<T>();
    return __is_same(T, U) ? 0 : never;
  }
};

/// A proxy. As an argument by itself it passes as it is, and has no cost.
template <class U> struct instance {
  template <class T> static constexpr long as() {
    return is_any<T, std::remove_cv_t<U>> ? 0 : __is_convertible(U &, T) ? 1 : never;
  }
};

struct function {
  template <class T> static constexpr long as() {
    return family_of<T> == family::function || is_a<T, python_function> ? 0 : never;
  }
};

/// Values of several kinds, such as the elements of a list.
template <class... Kinds> struct either {
  template <class T> static constexpr long as() {
    long worst = 0;
    ((worst = most(worst, cost<Kinds, T>())), ...);
    return worst;
  }
};

template <class T> constexpr bool is_range() {
  constexpr family is = family_of<T>;
  return is == family::vector || is == family::numbers || is == family::set;
}

/// A list or a set. Its own container is `std::vector` or a set.
template <class Elements, family Own> struct sequence {
  template <class T> static constexpr long as() {
    if constexpr (is_range<T>()) {
      const bool is_own = Own == family::set ? family_of<T> == Own : is_a<T, std::vector>;
      return is_container<T> ? !is_own + cost<Elements, element_of<T>>() : never;
    } else if constexpr (family_of<T> == family::matrix) {
      using Scalar = typename T::Scalar;
      return 2 + cost<Elements,
                      std::conditional_t<T::IsVectorAtCompileTime, Scalar, std::vector<Scalar>>>();
    } else {
      return family_of<T> == family::ndarray ? unchecked : never;
    }
  }
};

template <class... Kinds> struct tuple {
  template <class T, std::size_t... Index>
  static constexpr long by_part(std::index_sequence<Index...>) {
    if constexpr (sizeof...(Index) == sizeof...(Kinds))
      return (0 + ... + cost<Kinds, bare<std::tuple_element_t<Index, T>>>());
    else
      return never;
  }
  template <class T> static constexpr long as() {
    if constexpr (family_of<T> == family::tuple)
      return by_part<T>(std::make_index_sequence<std::tuple_size_v<T>>());
    else if constexpr (is_rebuildable<T>() && !is_value<T>)
      return __builtin_structured_binding_size(T) == sizeof...(Kinds) ? unchecked : never;
    else
      return 1 + sequence<either<Kinds...>, family::vector>::template as<T>();
  }
};

template <class Keys, class Values> struct mapping {
  template <class T> static constexpr long as() {
    if constexpr (is_value<T> && has<mapped_of, T>)
      return !is_a<T, std::map> + cost<Keys, typename T::key_type>() +
             cost<Values, typename T::mapped_type>();
    else
      return is_rebuildable<T>() && !is_value<T> ? unchecked + cost<Keys, std::string>() : never;
  }
};

/// An array's cost as a copy. invoke.hpp has its cost in place.
template <class N, int Rank> struct array {
  template <class T> static constexpr long as() {
    if constexpr (family_of<T> == family::matrix) {
      return Rank == 2 - T::IsVectorAtCompileTime ? 2 + cost<number<N>, typename T::Scalar>() * 4
                                                  : never;
    } else if constexpr (family_of<T> == family::ndarray) {
      const bool fits = Rank == std::tuple_size_v<typename T::shape_type>;
      return fits ? 1 + cost<number<N>, element_of<T>>() * 4 : never;
    } else if constexpr (is_range<T>()) {
      using Row = std::conditional_t<Rank == 1, number<N>, array<N, Rank - 1>>;
      return is_container<T> ? 2 - is_a<T, std::vector> + cost<Row, element_of<T>>() * 4 : never;
    } else {
      return Rank == 1 && is_rebuildable<T>() ? unchecked : never;
    }
  }
};

struct bytes : array<unsigned char, 1> {
  template <class T> static constexpr long as() {
    return family_of<T> == family::text ? 2 + text::as<T>() : array::as<T>();
  }
};

} // namespace __livecxx::py
