// What a %%test cell starts with: doctest, showing values as a cell's results are shown.

#pragma once

#include <livecxx/capture.hpp>

#include <string_view>
#include <type_traits>

extern "C" void __livecxx_begin_tests();
extern "C" void __livecxx_add_test(void (*)(), const char *, const char *, int);
extern "C" void __livecxx_run_tests();
extern "C" const char *__livecxx_text_of(unsigned long, const void *);

#ifdef DOCTEST_LIBRARY_IMPLEMENTATION
// A cell has compiled a doctest of its own, and the checks will call that one.
#include <livecxx/test_runner.hpp>
#elif !defined(DOCTEST_LIBRARY_INCLUDED)

namespace doctest {
class String;
}

namespace __livecxx::testing {

template <bool IsMessage, class T> doctest::String stringify(const T &value);

} // namespace __livecxx::testing

// INFO and MESSAGE pass each of their parts to an `operator,`, and want no quotes around text.
#define DOCTEST_STRINGIFY(...)                                                                     \
  ::__livecxx::testing::stringify<std::string_view(__func__) == "operator,">(__VA_ARGS__)
#define DOCTEST_CONFIG_USE_STD_HEADERS
#define DOCTEST_COUNTER __COUNTER__ // so that two INFOs can share a line
// Optimising the machinery of the checks would take longer than running it.
#pragma clang optimize off
#include <doctest/doctest.h>

template <bool IsMessage, class T> doctest::String __livecxx::testing::stringify(const T &value) {
  using doctest::String, doctest::toString;
  constexpr bool is_doctests =
      std::is_same_v<T, doctest::Approx> || std::is_same_v<T, doctest::Contains> ||
      std::is_same_v<T, String> || std::is_base_of_v<doctest::IsNaN<float>, T> ||
      std::is_base_of_v<doctest::IsNaN<double>, T> || std::is_same_v<T, int>;
  if constexpr (IsMessage || is_doctests || std::is_function_v<T>) {
    return String(toString(value));
  } else {
    return __livecxx_text_of(type_id<T>(), (const void *)__builtin_addressof(value));
  }
}
#pragma clang optimize on

#endif

// A test that was copied from a program may ask for doctest's main, which must not run as well.
#define DOCTEST_LIBRARY_IMPLEMENTATION
