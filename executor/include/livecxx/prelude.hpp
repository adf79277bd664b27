// What every cell has without an #include. A session loads this precompiled.

#pragma once

#include <livecxx/checks.hpp>

// A %%program has only what it includes.
#ifndef __LIVECXX_PROGRAM

#include <algorithm>
#include <any>
#include <array>
#include <atomic>
#include <bitset>
#include <cassert>
#include <cctype>
#include <cfloat>
#include <chrono>
#include <climits>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <deque>
#include <exception>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <sstream>
#include <stack>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <variant>
#include <vector>

#if __cplusplus >= 202002L
#include <compare>
#include <concepts>
#include <format>
#include <numbers>
#include <ranges>
#include <span>
#endif

#if __cplusplus >= 202302L
#include <expected>
#include <print>
#endif

#include <livecxx/capture.hpp>
#include <livecxx/instances.hpp>
// Read now, before a user's macro such as `#define rows 3` could rewrite them.
#include <livecxx/printing.hpp>
#include <livecxx/python/proxies.hpp>

/// What a lambda holds when it captures a top-level array by copy.
template <class T, std::size_t N> auto __livecxx_copy(T (&array)[N]) {
  return reinterpret_cast<const std::array<std::remove_cv_t<T>, N> &>(array);
}

#endif
