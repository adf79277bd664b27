// Plots, which the kernel draws with matplotlib. See docs/values.md.
//
// Each call adds to one figure, which is shown by `show()` or at the end of the cell.

#pragma once

#include <livecxx/messages.hpp>

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace __livecxx {

using numbers = std::vector<double>;
/// Lets a braced list stand for a range.
using braced = std::initializer_list<double>;

template <class T>
using unless_text = std::enable_if_t<!std::is_convertible_v<T, std::string_view>>;

inline void draw(std::string_view command, std::string_view label = {}, std::string_view style = {},
                 const numbers &block = {}, std::size_t parameter = 0) {
  plot_request request{command, label, style, block.data(), block.size(), parameter};
  char error[512] = {};
  __livecxx_send(plot_message, 0, &request);
  __livecxx_reply(error, sizeof error - 1);
  if (*error)
    throw std::runtime_error(error);
}

inline void append_number(numbers &block, double number) {
  // This also ends a range that would not.
  if (block.size() == 50'000'000)
    throw std::length_error("a plot takes at most 50 million numbers at a time");
  block.push_back(number);
}

/// Adds a range to the block, and gives its size.
template <class Range> std::size_t append(numbers &block, Range &&range) {
  std::size_t before = block.size();
  for (auto &&number : range) {
    constexpr bool is_number = std::is_constructible_v<double, decltype(number)> ||
                               std::is_enum_v<std::decay_t<decltype(number)>>;
    static_assert(is_number, "only a range of numbers can be plotted");
    if constexpr (is_number)
      append_number(block, static_cast<double>(number));
  }
  return block.size() - before;
}

template <class X, class Y> numbers points(X &&x, Y &&y) {
  numbers block;
  std::size_t x_size = append(block, x), y_size = append(block, y);
  if (x_size != y_size)
    throw std::invalid_argument("a plot needs a y for each x, but x has " + std::to_string(x_size) +
                                " values and y has " + std::to_string(y_size));
  return block;
}

inline numbers against_index(const numbers &y) {
  numbers x(y.size());
  for (std::size_t index = 0; index < x.size(); ++index)
    x[index] = static_cast<double>(index);
  return points(x, y);
}

template <class T, class = void> constexpr bool has_cells = false;
template <class T>
constexpr bool has_cells<T, std::void_t<decltype(std::declval<T>().cols())>> = true;

inline void draw_image(const numbers &block, std::size_t columns, std::string_view label,
                       std::string_view colours) {
  if (block.empty() || columns == 0 || block.size() % columns)
    throw std::invalid_argument("imshow needs one or more rows of the same length");
  draw("imshow", label, colours, block, columns);
}

} // namespace __livecxx

namespace livecxx {

/// A line through points. `style` is matplotlib's format string, such as "r--" or "o-".
template <class X = __livecxx::braced, class Y = __livecxx::braced,
          class = __livecxx::unless_text<Y>>
void plot(X &&x, Y &&y, std::string_view label = {}, std::string_view style = {}) {
  __livecxx::draw("plot", label, style, __livecxx::points(x, y));
}

/// The same, with x counting from 0.
template <class Y = __livecxx::braced>
void plot(Y &&y, std::string_view label = {}, std::string_view style = {}) {
  __livecxx::numbers block;
  __livecxx::append(block, y);
  __livecxx::draw("plot", label, style, __livecxx::against_index(block));
}

/// Points with no line.
template <class X = __livecxx::braced, class Y = __livecxx::braced>
void scatter(X &&x, Y &&y, std::string_view label = {}, std::string_view style = {}) {
  __livecxx::draw("scatter", label, style, __livecxx::points(x, y));
}

/// A histogram. With 0 bins, their number follows from that of the values.
template <class Values = __livecxx::braced>
void hist(Values &&values, std::size_t bins = 0, std::string_view label = {}) {
  if (bins > 100'000)
    throw std::invalid_argument("hist takes at most 100000 bins");
  __livecxx::numbers block;
  __livecxx::append(block, values);
  __livecxx::draw("hist", label, {}, block, bins);
}

template <class Values = __livecxx::braced> void hist(Values &&values, std::string_view label) {
  livecxx::hist(values, 0, label);
}

/// A grid of numbers as colours: a range of rows, or a matrix with `rows()`, `cols()` and `(i, j)`.
/// `label` names the colour bar, and `colours` is one of matplotlib's colour maps.
template <class Grid>
void imshow(Grid &&grid, std::string_view label = {}, std::string_view colours = {}) {
  __livecxx::numbers block;
  std::size_t columns = 0;
  if constexpr (__livecxx::has_cells<Grid &>) {
    using index = decltype(grid.cols());
    columns = grid.cols();
    for (index row = 0; row < grid.rows(); ++row)
      for (index column = 0; column < grid.cols(); ++column)
        __livecxx::append_number(block, static_cast<double>(grid(row, column)));
  } else {
    for (auto &&row : grid) {
      std::size_t size = __livecxx::append(block, row);
      if (size == 0 || (columns && size != columns))
        throw std::invalid_argument("imshow needs one or more rows of the same length");
      columns = size;
    }
  }
  __livecxx::draw_image(block, columns, label, colours);
}

/// The same from one flat range that holds `height` rows of `width` numbers.
template <class Values>
void imshow(Values &&values, std::size_t width, std::size_t height, std::string_view label = {},
            std::string_view colours = {}) {
  __livecxx::numbers block;
  if (__livecxx::append(block, values) != width * height)
    throw std::invalid_argument("imshow was given " + std::to_string(block.size()) +
                                " values for " + std::to_string(width) + " x " +
                                std::to_string(height));
  __livecxx::draw_image(block, width, label, colours);
}

inline void title(std::string_view text) { __livecxx::draw("title", text); }
inline void xlabel(std::string_view text) { __livecxx::draw("xlabel", text); }
inline void ylabel(std::string_view text) { __livecxx::draw("ylabel", text); }
inline void xlim(double from, double to) { __livecxx::draw("xlim", {}, {}, {from, to}); }
inline void ylim(double from, double to) { __livecxx::draw("ylim", {}, {}, {from, to}); }
/// "linear", "log" or "symlog".
inline void xscale(std::string_view scale) { __livecxx::draw("xscale", scale); }
inline void yscale(std::string_view scale) { __livecxx::draw("yscale", scale); }

/// Shows the figure now, and starts another. Within a cell, a figure takes the place of the last
/// one with the same `id`, which makes an animation.
inline void show(std::string_view id = {}) { __livecxx::draw("show", id); }

} // namespace livecxx
