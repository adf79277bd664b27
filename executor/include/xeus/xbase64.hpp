// The Base64 functions of xeus, with which `mime_bundle_repr` encodes pictures.

#pragma once

#include <string>
#include <string_view>

namespace __livecxx {
inline constexpr std::string_view base64_digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
}

namespace xeus {

inline std::string base64encode(const std::string &bytes) {
  std::string text;
  unsigned pending = 0, bits = 0;
  for (unsigned char byte : bytes)
    for (pending = pending << 8 | byte, bits += 8; bits >= 6; bits -= 6)
      text += __livecxx::base64_digits[pending >> (bits - 6) & 63];
  if (bits)
    text += __livecxx::base64_digits[pending << (6 - bits) & 63];
  return text.append(-text.size() % 4, '=');
}

/// Decodes up to the first character that is no digit.
inline std::string base64decode(const std::string &text) {
  std::string bytes;
  unsigned pending = 0, bits = 0;
  for (char digit : text.substr(0, text.find_first_not_of(__livecxx::base64_digits))) {
    pending = pending << 6 | static_cast<unsigned>(__livecxx::base64_digits.find(digit));
    if ((bits += 6) >= 8)
      bytes += static_cast<char>(pending >> (bits -= 8));
  }
  return bytes;
}

} // namespace xeus
