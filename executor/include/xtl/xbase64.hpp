// The Base64 functions under the name that notebooks for xeus-cling use.

#pragma once

#include <xeus/xbase64.hpp>

namespace xtl {

using xeus::base64decode;
using xeus::base64encode;

} // namespace xtl
