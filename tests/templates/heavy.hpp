// A library in miniature. The tests lower the thresholds until it counts as heavy.
#pragma once

#ifndef SCALE
#define SCALE 1
#endif

struct Global {};
template <class T> long by_global(T) { return 0; }

namespace heavy {

struct Local {};
template <class T> long by_local(T) { return 0; }
template <class T> struct Traits {
  static constexpr long bonus = 0;
};
template <class T> constexpr long folded() { return 0; }
template <class T> long called() { return 0; }

inline long &calls() {
  static long count;
  return count;
}

template <int N, class T> long stage(long n) {
  long sum = 0;
  for (long i = 0; i < n; ++i)
    sum += SCALE;
  if constexpr (N > 0) {
    return sum + stage<N - 1, T>(n);
  } else {
    ++calls();
    constexpr long known = folded<T>() + Traits<T>::bonus;
    using Mine = std::conditional_t<sizeof(T), Local, void>;
    using Theirs = std::conditional_t<sizeof(T), Global, void>;
    return sum + known + called<T>() + by_local(Mine()) + by_global(Theirs()) + /* edit */ 0;
  }
}

/// 20 * n, unless something was customised.
template <class T> long total(long n) { return stage<19, T>(n); }

/// Only an optimiser sees that this is 0 whatever `n` is.
template <class T> bool is_optimised(long n) {
  long sum = 0;
  for (long i = 0; i < n; ++i)
    sum += total<T>(i) + total<T>(i + 1) + total<T>(i + 2) + total<T>(i + 3) + total<T>(i + 4) +
           total<T>(i + 5) + total<T>(i + 6) + total<T>(i + 7) + total<T>(i + 8) + total<T>(i + 9);
  for (long i = 0; i < n; ++i)
    sum += total<T>(i) + total<T>(i + 1) + total<T>(i + 2) + total<T>(i + 3) + total<T>(i + 4);
  return __builtin_constant_p(n * 2 + n - 3 * n) && sum >= 0;
}

template <class T> bool is_inlined(long n) { return __builtin_constant_p(n); }

/// One call does all of the work, as in a graph algorithm. Gives whether that was optimised.
template <class T> bool cubic(long n) {
  long sum = 0;
  for (long i = 0; i < n; ++i)
    for (long j = 0; j < n; ++j)
      for (long k = 0; k < n; ++k)
        sum += i ^ j ^ k;
  return __builtin_constant_p(n * 2 + n - 3 * n) && sum >= 0;
}
template <class T> long around_cubic(long n) { return cubic<T>(n) * 10 + is_optimised<T>(n); }

/// Gives how many rounds it took for the optimised code to come.
template <class T> long spin() {
  long rounds = 0;
  while (!is_optimised<T>(1))
    ++rounds;
  return rounds;
}

template <class T> auto address() -> long (*)(long) {
  for (volatile int i = 0; i < 1; i = i + 1)
    stage<19, T>(0);
  return &stage<19, T>;
}

template <class T> long checked(long n) {
  for (long i = 0; i < 2; ++i)
    if (total<T>(n) + n < 0)
      throw std::out_of_range("negative");
  return n;
}

template <class T> long sized() {
  long sum = 0;
  for (long i = 0; i < 2; ++i)
    sum += total<T>(sizeof(T)) + total<T>(0) + total<T>(0) + total<T>(0) + total<T>(0) +
           total<T>(0) + total<T>(0) + total<T>(0) + total<T>(0) + total<T>(0) + total<T>(0);
  return sum / 2;
}

/// An expression template: showing it does the work.
template <class T> struct Lazy {};
template <class T> std::ostream &operator<<(std::ostream &out, Lazy<T>) {
  return out << total<T>(1);
}

inline int registered = 0;
template <class T> inline const int registration = ++registered;
template <class T> long registering(long n) {
  long sum = 0;
  for (long i = 0; i < 2; ++i)
    sum += total<T>(n) + total<T>(n) + total<T>(n) + total<T>(n) + total<T>(n) + total<T>(n);
  (void)&registration<T>;
  return sum;
}

template <class T> const T *remember(const T *pointer) {
  static const T *kept;
  for (long i = 0; i < 2 && pointer; ++i)
    kept = pointer + total<T>(0);
  return kept;
}

} // namespace heavy
