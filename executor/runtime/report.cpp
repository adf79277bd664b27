// Accounts of crashes and exceptions.

#include "runtime.h"

#include <cerrno>
#include <charconv>
#include <cxxabi.h>
#include <dlfcn.h>
#include <exception>
#include <sys/socket.h>
#include <typeinfo>
#include <unwind.h>

namespace livecxx {
namespace {

// Walking all of an overflowed stack would take longer than the recovery.
constexpr int MostFrames = 256;
constexpr std::size_t LongestValue = 1 << 16;

struct Walk {
  Report &Out;
  int Frames = 0;
};

_Unwind_Reason_Code addFrame(_Unwind_Context *Context, void *State) {
  auto &[Out, Frames] = *static_cast<Walk *>(State);
  int IsExact = 0;
  std::uintptr_t Address = _Unwind_GetIPInfo(Context, &IsExact);
  if (!Address)
    return _URC_END_OF_STACK;
  if (++Frames > MostFrames) {
    Out.add("deeper", "");
    return _URC_END_OF_STACK;
  }
  // A return address may belong to the line after the call.
  if (!IsExact)
    --Address;
  Out.add("frame", Address);
  if (Dl_info Place; dladdr(reinterpret_cast<void *>(Address), &Place)) {
    Out.add("library", Place.dli_fname);
    if (Place.dli_sname)
      Out.add("symbol", Place.dli_sname);
  }
  return _URC_NO_REASON;
}

} // namespace

void Report::write(std::string_view Bytes) {
  if (Text) {
    Text->append(Bytes);
    return;
  }
  while (!Bytes.empty()) {
    ssize_t Sent = send(Descriptor, Bytes.data(), Bytes.size(), MSG_NOSIGNAL);
    if (Sent >= 0)
      Bytes.remove_prefix(Sent);
    else if (errno != EINTR)
      return;
  }
}

void Report::add(std::string_view Key, std::string_view Value) {
  Value = Value.substr(0, LongestValue);
  Value = Value.substr(0, Value.find('\0'));
  char Record[256];
  std::size_t Size = Key.copy(Record, sizeof Record / 2);
  Record[Size++] = ' ';
  if (Size + Value.size() < sizeof Record) {
    Size += Value.copy(Record + Size, Value.size());
  } else {
    write({Record, Size});
    write(Value);
    Size = 0;
  }
  Record[Size++] = '\0';
  write({Record, Size});
}

void Report::add(std::string_view Key, std::int64_t Value) {
  char Digits[24];
  add(Key, {Digits, std::to_chars(Digits, std::end(Digits), Value).ptr});
}

void Report::addFrames() {
  Walk State{*this};
  _Unwind_Backtrace(addFrame, &State);
}

void Report::addException() {
  if (!std::current_exception())
    return;
  add("type", abi::__cxa_current_exception_type()->name());
  try {
    throw;
  } catch (const std::exception &Error) {
    if (const char *Message = Error.what())
      add("what", Message);
  } catch (const std::string &Message) {
    add("what", Message);
  } catch (const char *Message) {
    if (Message)
      add("what", Message);
  } catch (int Number) {
    add("what", Number);
  } catch (...) {
  }
}

} // namespace livecxx
