// Sliders and other controls for a function's arguments. See docs/python.md.

#pragma once

#include <livecxx/display.hpp>

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace __livecxx {

// executor/python/interact.py has the same layouts.

enum class control_kind : unsigned long { whole_slider, real_slider, checkbox, choice, text };

/// `label` is the control's, and `content` a text box's, or a choice's labels with a NUL after
/// each.
struct control {
  control_kind kind;
  text label, content = {};
  double value = 0, low = 0, high = 0, step = 0;
};

/// Where a control stands. A choice gives its index.
struct setting {
  double number;
  text content;
};

struct interact_request {
  void (*call)(void *closure, const setting *settings);
  void *closure;
  const control *controls;
  std::size_t count;
};

template <class T>
using stored = std::conditional_t<std::is_same_v<T, const char *>, std::string, T>;

template <class F, class... Controls> struct interaction;

} // namespace __livecxx

namespace livecxx {

/// A number from `low` to `high`: whole, unless one of the arguments is not.
template <class T> class slider {
public:
  slider(std::string label, T low, T high)
      : slider(std::move(label), low, high, std::is_integral_v<T> ? 1 : (high - low) / 100) {}
  slider(std::string label, T low, T high, T step)
      : slider(std::move(label), low, high, step,
               step > 0 && low <= high ? low + step * (long long)((high - low) / step / 2) : low) {}
  slider(std::string label, T low, T high, T step, T start)
      : label_(std::move(label)), low_(low), high_(high), step_(step), start_(start) {
    if (!(low < high && step > 0 && low <= start && start <= high))
      throw std::invalid_argument("the slider \"" + label_ +
                                  "\" needs low < high, a step above 0, and a start between them");
  }

private:
  template <class, class...> friend struct __livecxx::interaction;

  __livecxx::control describe() const {
    using kind = __livecxx::control_kind;
    return {std::is_integral_v<T> ? kind::whole_slider : kind::real_slider,
            {label_},
            {},
            double(start_),
            double(low_),
            double(high_),
            double(step_)};
  }
  T read(const __livecxx::setting &now) const { return T(now.number); }

  std::string label_;
  T low_, high_, step_, start_;
};

template <class Low, class High, class... More>
slider(std::string, Low, High, More...) -> slider<std::common_type_t<Low, High, More...>>;

/// A `bool`.
class checkbox {
public:
  explicit checkbox(std::string label, bool start = false)
      : label_(std::move(label)), start_(start) {}

private:
  template <class, class...> friend struct __livecxx::interaction;

  __livecxx::control describe() const {
    return {__livecxx::control_kind::checkbox, {label_}, {}, double(start_)};
  }
  bool read(const __livecxx::setting &now) const { return now.number != 0; }

  std::string label_;
  bool start_;
};

/// One of some strings or numbers, or of values of any type that each come with a name.
template <class T> class choice {
public:
  choice(std::string label, const std::vector<std::pair<std::string, T>> &named)
      : label_(std::move(label)) {
    for (const auto &[name, value] : named)
      add(name, value);
    check();
  }
  choice(std::string label, std::initializer_list<T> values)
      : choice(std::move(label), std::vector<T>(values)) {}
  choice(std::string label, const std::vector<T> &values) : label_(std::move(label)) {
    for (const T &value : values)
      add(name_of(value), value);
    check();
  }

private:
  template <class, class...> friend struct __livecxx::interaction;

  static std::string name_of(const T &value) {
    if constexpr (std::is_same_v<T, char>) {
      return {value};
    } else if constexpr (std::is_floating_point_v<T>) {
      char digits[32];
      __builtin_snprintf(digits, sizeof digits, "%.15g", double(value));
      return digits;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return std::to_string(value);
    } else {
      static_assert(std::is_constructible_v<std::string, T>,
                    "name each value, as in choice<T>(\"label\", {{\"name\", value}, ...})");
      return std::string(value);
    }
  }
  void add(const std::string &name, const T &value) {
    (names_ += name.c_str()) += '\0';
    values_.push_back(value);
  }
  void check() const {
    if (values_.empty())
      throw std::invalid_argument("the choice \"" + label_ + "\" has nothing to choose from");
  }
  __livecxx::control describe() const {
    return {__livecxx::control_kind::choice, {label_}, {names_}};
  }
  T read(const __livecxx::setting &now) const { return values_.at(std::size_t(now.number)); }

  std::string label_, names_;
  std::vector<T> values_;
};

template <class T> choice(std::string, std::initializer_list<T>) -> choice<__livecxx::stored<T>>;
template <class T> choice(std::string, std::vector<T>) -> choice<T>;
template <class T> choice(std::string, std::vector<std::pair<std::string, T>>) -> choice<T>;

/// A `std::string`.
class text {
public:
  explicit text(std::string label, std::string start = {})
      : label_(std::move(label)), start_(std::move(start)) {}

private:
  template <class, class...> friend struct __livecxx::interaction;

  __livecxx::control describe() const {
    return {__livecxx::control_kind::text, {label_}, {start_}};
  }
  std::string read(const __livecxx::setting &now) const {
    return {now.content.data, now.content.size};
  }

  std::string label_, start_;
};

} // namespace livecxx

template <class F, class... Controls> struct __livecxx::interaction {
  static void start(F function, Controls... controls) {
    const control described[] = {controls.describe()...};
    auto call = [function = std::move(function), controls...](const setting *now) mutable {
      // Braces take the settings from left to right.
      std::tuple arguments{controls.read(*now++)...};
      if constexpr (std::is_void_v<decltype(std::apply(function, arguments))>)
        std::apply(function, arguments);
      else
        livecxx::display(std::apply(function, arguments));
    };
    using closure = decltype(call);
    // The controls can be moved for as long as the session lasts, so this is never freed.
    interact_request request{
        [](void *self, const setting *now) { (*static_cast<closure *>(self))(now); },
        new closure(std::move(call)), described, sizeof...(Controls)};
    __livecxx_send(interact_message, 0, &request);
    char answer[1024] = {};
    __livecxx_reply(answer, sizeof answer - 1);
    if (answer[0] != '+')
      throw std::runtime_error(answer[0] ? answer
                                         : "widgets need a running cell, in its own process");
  }
};

namespace livecxx {

/// Shows a control for each of `function`'s parameters. Whenever one moves, `function` is called,
/// and what it prints, plots or returns takes the place of what it did before.
template <class F, class Control, class... Controls>
void interact(F function, Control first, Controls... others) {
  __livecxx::interaction<F, Control, Controls...>::start(std::move(function), std::move(first),
                                                         std::move(others)...);
}

} // namespace livecxx
