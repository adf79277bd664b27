// The display ids of xeus.

#pragma once

#include <random>
#include <string>

namespace xeus {

using xguid = std::string;

inline xguid new_xguid() {
  std::random_device source;
  xguid digits(32, '0');
  for (char &digit : digits)
    digit = "0123456789abcdef"[source() % 16];
  return digits;
}

} // namespace xeus
