// What <livecxx/magics.hpp> has, for a session of C.

#pragma once

static inline int __livecxx_magics_shell(const char *_Command) {
  const int _Status = system(_Command);
  return WIFSIGNALED(_Status) ? 128 + WTERMSIG(_Status) : WEXITSTATUS(_Status);
}

#define __livecxx_magics_keep(_Value)                                                              \
  ({                                                                                               \
    __auto_type _Kept = ((void)0, _Value);                                                         \
    __asm__ volatile("" : : "rm"(_Kept) : "memory");                                               \
  })

__attribute__((noinline)) static double __livecxx_magics_time_loop(void (*_Body)(void),
                                                                   long long _Loops) {
  __asm__ volatile("" : "+r"(_Body));
  struct timespec _Start, _End;
  clock_gettime(CLOCK_MONOTONIC, &_Start);
  for (; _Loops > 0; --_Loops)
    _Body();
  clock_gettime(CLOCK_MONOTONIC, &_End);
  return (_End.tv_sec - _Start.tv_sec) + (_End.tv_nsec - _Start.tv_nsec) * 1e-9;
}

/// Room for the loops, and for as many runs as %timeit allows.
typedef double __livecxx_magics_times[100];

static inline __livecxx_magics_times *__livecxx_magics_timeit(long long _Loops, int _Runs,
                                                              double _Least, void (*_Body)(void)) {
  if (_Loops == 0)
    for (int _Step = _Loops = 1; __livecxx_magics_time_loop(_Body, _Loops) < _Least; ++_Step)
      _Loops = _Step % 3 == 2 ? _Loops / 2 * 5 : _Loops * 2;
  static __livecxx_magics_times _Times;
  _Times[0] = _Loops;
  for (int _Run = 1; _Run <= _Runs; ++_Run)
    _Times[_Run] = __livecxx_magics_time_loop(_Body, _Loops);
  return &_Times;
}
