// The native half of the magics that need one.

#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <type_traits>
#include <vector>

namespace livecxx::magics {

/// Runs a command, and gives its status as a shell would.
inline int shell(const char *_Command) {
  const int _Status = std::system(_Command);
  return WIFSIGNALED(_Status) ? 128 + WTERMSIG(_Status) : WEXITSTATUS(_Status);
}

/// Makes the optimiser believe that the value, and all that it points to, is read.
template <class _Type> [[gnu::always_inline]] inline void keep(const _Type &_Value) {
  if constexpr (std::is_arithmetic_v<_Type> || std::is_pointer_v<_Type>)
    __asm__ volatile("" : : "rm"(_Value) : "memory");
  else
    __asm__ volatile("" : : "r"(__builtin_addressof(_Value)) : "memory");
}

/// The seconds that \p _Loops calls take. The optimiser cannot see which function is called, so it
/// can neither merge the calls nor move their work out of the loop.
[[gnu::noinline]] inline double time_loop(void (*_Body)(), long long _Loops) {
  __asm__ volatile("" : "+r"(_Body));
  const auto _Start = std::chrono::steady_clock::now();
  for (; _Loops > 0; --_Loops)
    _Body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - _Start).count();
}

/// The loops in a run, and then the seconds of each run. Where \p _Loops is 0, it is the first of
/// 1, 2, 5, 10, 20 and so on that takes \p _Least seconds.
inline std::vector<double> timeit(long long _Loops, int _Runs, double _Least, void (*_Body)()) {
  if (_Loops == 0)
    for (int _Step = _Loops = 1; time_loop(_Body, _Loops) < _Least; ++_Step)
      _Loops = _Step % 3 == 2 ? _Loops / 2 * 5 : _Loops * 2;
  std::vector<double> _Times(_Runs + 1, static_cast<double>(_Loops));
  for (int _Run = 1; _Run <= _Runs; ++_Run)
    _Times[_Run] = time_loop(_Body, _Loops);
  return _Times;
}

} // namespace livecxx::magics
