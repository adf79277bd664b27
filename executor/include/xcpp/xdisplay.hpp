// The display calls of xeus-cling and xeus-cpp, so that their notebooks run unchanged.

#pragma once

#include <livecxx/display.hpp>
#include <nlohmann/json.hpp>
#include <xeus/xguid.hpp>

namespace nl = nlohmann;

namespace xcpp {

using livecxx::clear_output;
using livecxx::display;

} // namespace xcpp
