// The C functions that write as much as they are given. A cell's calls come here instead, with the
// room that is left at their destination: see frontend/CodeGen/PointerChecks.cpp.

#include "checks.h"

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <cwchar>

using namespace livecxx;

/// `Function` would have touched `Size` bytes at `At`.
LIVECXX_EXPORT [[noreturn]] void __livecxx_no_room(const char *Function, const void *At,
                                                   std::size_t Size, std::size_t Room,
                                                   std::int64_t IsWrite) {
  failCheck("room", [&](Report &Out) {
    Out.add("function", Function);
    Out.add("needed", Size);
    Out.add("room", Room);
    Out.add("write", IsWrite);
    Out.addMemory(Address(At));
  });
}

namespace {

template <class Char>
void require(const char *Function, Char *To, std::size_t Length, std::size_t Room) {
  if (std::size_t Size = (Length + 1) * sizeof(Char); Size > Room)
    __livecxx_no_room(Function, To, Size, Room, true);
}

/// `Most` is the caller's own limit, which does no harm while the text is short.
int format(const char *Function, std::size_t Room, char *To, std::size_t Most, const char *Format,
           va_list Arguments) {
  if (Most <= Room || Room >= heap::Unlimited / 2)
    return Most == SIZE_MAX ? vsprintf(To, Format, Arguments)
                            : vsnprintf(To, Most, Format, Arguments);
  // Not straight to the destination, which old code also gives as a source, and vsnprintf() clears.
  char Draft[512];
  va_list Again;
  va_copy(Again, Arguments);
  int Length = vsnprintf(Draft, sizeof Draft, Format, Again);
  va_end(Again);
  if (Length < 0)
    return Length;
  require(Function, To, Length, Room);
  if (std::size_t(Length) >= sizeof Draft)
    return vsprintf(To, Format, Arguments);
  memcpy(To, Draft, Length + 1);
  return Length;
}

} // namespace

LIVECXX_EXPORT char *__livecxx_strcpy(std::size_t Room, char *To, const char *From) {
  std::size_t Length = strlen(From);
  require("strcpy", To, Length, Room);
  return static_cast<char *>(memmove(To, From, Length + 1));
}

LIVECXX_EXPORT char *__livecxx_stpcpy(std::size_t Room, char *To, const char *From) {
  require("stpcpy", To, strlen(From), Room);
  return stpcpy(To, From);
}

LIVECXX_EXPORT char *__livecxx_strcat(std::size_t Room, char *To, const char *From) {
  require("strcat", To, strlen(To) + strlen(From), Room);
  return strcat(To, From);
}

LIVECXX_EXPORT char *__livecxx_strncat(std::size_t Room, char *To, const char *From,
                                       std::size_t Most) {
  require("strncat", To, strlen(To) + strnlen(From, Most), Room);
  return strncat(To, From, Most);
}

LIVECXX_EXPORT wchar_t *__livecxx_wcscpy(std::size_t Room, wchar_t *To, const wchar_t *From) {
  require("wcscpy", To, wcslen(From), Room);
  return wcscpy(To, From);
}

LIVECXX_EXPORT wchar_t *__livecxx_wcscat(std::size_t Room, wchar_t *To, const wchar_t *From) {
  require("wcscat", To, wcslen(To) + wcslen(From), Room);
  return wcscat(To, From);
}

LIVECXX_EXPORT int __livecxx_vsprintf(std::size_t Room, char *To, const char *Format,
                                      va_list Arguments) {
  return format("vsprintf", Room, To, SIZE_MAX, Format, Arguments);
}

LIVECXX_EXPORT int __livecxx_vsnprintf(std::size_t Room, char *To, std::size_t Most,
                                       const char *Format, va_list Arguments) {
  return format("vsnprintf", Room, To, Most, Format, Arguments);
}

LIVECXX_EXPORT int __livecxx_sprintf(std::size_t Room, char *To, const char *Format, ...) {
  va_list Arguments;
  va_start(Arguments, Format);
  int Length = format("sprintf", Room, To, SIZE_MAX, Format, Arguments);
  va_end(Arguments);
  return Length;
}

LIVECXX_EXPORT int __livecxx_snprintf(std::size_t Room, char *To, std::size_t Most,
                                      const char *Format, ...) {
  va_list Arguments;
  va_start(Arguments, Format);
  int Length = format("snprintf", Room, To, Most, Format, Arguments);
  va_end(Arguments);
  return Length;
}
