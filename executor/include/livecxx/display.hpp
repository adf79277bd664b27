// Shows values, documents and pictures from anywhere in a cell. See docs/values.md.

#pragma once

#include <livecxx/draw.hpp>
#include <livecxx/media.hpp>
#include <livecxx/messages.hpp>
#include <livecxx/plot.hpp>

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <type_traits>

namespace livecxx {

/// Shows `value` as it would be shown as a cell's result. With `update`, it takes the place of
/// what was shown under the same `id`, in this cell or an earlier one.
template <class T> void display(const T &value, std::string_view id = {}, bool update = false) {
  if constexpr (std::is_function_v<T>) {
    livecxx::display(&value, id, update);
  } else {
    __livecxx::display_request request{__builtin_addressof(value), id, update};
    __livecxx_send(__livecxx::display_message, __livecxx::type_id<T>(), &request);
  }
}

/// Clears the cell's output. With `wait`, only when the next output comes, so nothing flickers.
inline void clear_output(bool wait = false) { __livecxx_send(__livecxx::clear_message, 0, &wait); }

/// A progress bar, shown when it is made. Any thread may advance it, as often as it likes.
class progress {
public:
  explicit progress(std::size_t total, std::string label = {})
      : total_(total), label_(std::move(label)), id_("progress-" + std::to_string(now())) {
    livecxx::display(*this, id_);
    __livecxx_after_each_cell(this, [](void *bar) { static_cast<progress *>(bar)->catch_up(); });
  }
  ~progress() {
    __livecxx_after_each_cell(this, nullptr);
    catch_up();
  }

  void advance(std::size_t steps = 1) { moved_to(done_ += steps); }
  void set(std::size_t done) { moved_to(done_ = done); }

private:
  static constexpr long pause_ns = 100'000'000;

  static long now() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

  void moved_to(std::size_t done) {
    long due = due_, time = now();
    if (done == total_ || (time >= due && due_.compare_exchange_strong(due, time + pause_ns)))
      redraw();
  }
  void catch_up() {
    if (done_ != shown_)
      redraw();
  }
  void redraw() {
    shown_ = done_.load();
    livecxx::display(*this, id_, true);
  }

  std::size_t total_;
  std::string label_, id_;
  std::atomic<std::size_t> done_{0}, shown_{0};
  std::atomic<long> due_{0};
};

} // namespace livecxx
