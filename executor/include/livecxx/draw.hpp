// Draws an object and all that it points to, from anywhere in a cell. See docs/debugging.md.

#pragma once

#include <livecxx/messages.hpp>

#include <string_view>

namespace livecxx {

/// Shows `value` as boxes and arrows. With `update`, the diagram takes the place of what was shown
/// under the same `id`. Throws if Graphviz is not installed.
template <class T>
[[gnu::noinline]] void draw(const T &value, std::string_view id = {}, bool update = false) {
  // It is never inlined, so its frame lies just beyond the last that is in use.
  __livecxx::draw_request request{{__builtin_addressof(value), id, update},
                                  __builtin_frame_address(0)};
  __livecxx::send_or_throw(__livecxx::draw_message, __livecxx::type_id<T>(), &request);
}

} // namespace livecxx
