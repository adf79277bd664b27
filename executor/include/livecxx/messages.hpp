// What the display, draw and plot headers send to the kernel, where
// kernel/session/display/publisher.py reads it.

#pragma once

#include <livecxx/capture.hpp>

#include <cstddef>
#include <stdexcept>
#include <string_view>

/// Has `function` called with `object` at the end of each cell, until it is given as null.
extern "C" void __livecxx_after_each_cell(void *object, void (*function)(void *));

namespace __livecxx {

/// Each message, and what its address points to.
enum message : unsigned long {
  result_message,         ///< the object
  display_message,        ///< a display_request
  clear_message,          ///< a bool: whether to wait for the next output
  plot_message,           ///< a plot_request; the answer, if any, is an error
  draw_message,           ///< a draw_request; the answer, if any, is an error
  interact_message = 101, ///< an interact_request, for Python; the answer is "+" or an error
};

struct text {
  text(std::string_view view = {}) : data(view.data()), size(view.size()) {}
  const char *data;
  std::size_t size;
};

struct display_request {
  const volatile void *object;
  text id;
  bool update;
};

/// <livecxx/draw.h> makes one too.
struct draw_request {
  display_request shown;
  const void *stack_end; ///< Whatever lies beyond it on the stack has gone out of scope.
  text name = {};
};

struct plot_request {
  text command, label, style;
  const double *numbers;
  std::size_t count, parameter;
};

inline void send_or_throw(message kind, unsigned long type, const void *request) {
  char error[512] = {};
  __livecxx_send(kind, type, request);
  __livecxx_reply(error, sizeof error - 1);
  if (*error)
    throw std::runtime_error(error);
}

} // namespace __livecxx
