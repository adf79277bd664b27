// Uses the standard templates that cells use most, so that no session has to build them.
//
// As part of the prelude, this has Clang instantiate them once. As part of liblivecxx_instances.so,
// it has them optimised once: what the optimiser keeps out of line there, the frontend only calls.

#pragma once

#include <livecxx/checks.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#if __cplusplus >= 202002L
#include <format>
#endif

#if __cplusplus >= 202302L
#include <print>
#endif

namespace __livecxx {

template <class T> void use_vector(std::vector<T> &v, std::vector<T> &other, T &x, int n) {
  v = {x, x};
  v = other;
  other = std::vector<T>(n);
  v.push_back(x);
  v.push_back(T(v.back()));
  v.resize(n);
  v.insert(v.begin() + n, v[n]);
  v.erase(v.begin() + n);
  other = std::vector<T>(n, x);
  other.push_back(x);
  other.push_back(T(std::vector<T>{x, x}.at(n)));
}

template <class T> void use_sort(std::vector<T> &v, T *first, T *last) {
  std::sort(v.begin(), v.end());
  std::sort(v.begin() + 1, v.end());
  std::sort(first, last);
}

template <class Map, class Key> void use_map(Map &map, Map &other, Key &key, int *found) {
  map[key] = other[Key(key)];
  other[key] = map[Key(key)];
  found[0] = map.count(key);
  found[1] = map.find(key) != map.end();
  other = Map{{key, map.at(key)}};
}

template <class T> void use_set(std::set<T> &set, T &x, int *found) {
  set.insert(x);
  set.insert(T(x));
  *found = set.count(x);
  set = std::set<T>{x, x};
}

#if __cplusplus >= 202002L
inline void use_format(std::string &text, int n, double x, const char *name) {
  text = std::format("{} {} {} {}", n, x, text, name);
#if __cplusplus >= 202302L
  std::println("{} {} {}", n, x, name);
  std::print("{}", text);
#endif
}
#endif

template <class... T> void use_numbers(void (*keep)(...)) {
  (keep(use_vector<T>, use_sort<T>), ...);
}

template <class Key, class... Value> void use_keys(void (*keep)(...)) {
  keep(use_set<Key>, use_map<std::unordered_map<Key, int>, Key>,
       use_map<std::map<Key, Value>, Key>...);
}

inline void use_all(void (*keep)(...)) {
  use_numbers<int, unsigned, long, double, std::string>(keep);
  keep(use_vector<std::vector<int>>, use_vector<std::vector<double>>);
  use_keys<std::string, int, double, std::string, std::vector<int>>(keep);
  use_keys<int, int, std::string>(keep);
#if __cplusplus >= 202002L
  keep(use_format);
#endif
}

} // namespace __livecxx
