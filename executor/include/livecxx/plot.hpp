// Plots, which the kernel draws with matplotlib. See docs/values.md.
//
// Each call adds to one figure, which is shown by `show()` or at the end of the cell.

#pragma once

#include <livecxx/messages.hpp>

#include <cstdlib>
#include <initializer_list>
#include <memory>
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
  send_or_throw(plot_message, 0, &request);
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

template <template <class> class Trait, class T, class = void> constexpr bool offers = false;
template <template <class> class Trait, class T>
constexpr bool offers<Trait, T, std::void_t<Trait<T>>> = true;

// How Eigen's matrices, Armadillo's, Armadillo's expressions and OpenCV's images are told apart.
template <class T> using cols_function = decltype(std::declval<T>().cols());
template <class T> using n_cols_member = decltype(std::declval<T>().n_cols);
template <class T> using eval_function = decltype(std::declval<T>().eval());
template <class T> using channels_function = decltype(std::declval<T>().channels());

template <class Matrix, class Index>
void append_cells(numbers &block, Matrix &matrix, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column)
      append_number(block, static_cast<double>(matrix(row, column)));
}

inline void draw_image(const numbers &block, std::size_t columns, std::string_view label,
                       std::string_view colours) {
  if (block.empty() || columns == 0 || block.size() % columns)
    throw std::invalid_argument("imshow needs one or more rows of the same length");
  draw("imshow", label, colours, block, columns);
}

/// One channel is a grid of numbers. Three or four are blue, green, red and alpha.
template <class Image>
void draw_channels(const Image &image, std::string_view label, std::string_view colours) {
  constexpr int bytes = 0, words = 2, doubles = 6; // OpenCV's depths
  const int channels = image.channels();
  if (image.dims != 2 || image.empty() || channels == 2 || channels > 4)
    throw std::invalid_argument("imshow needs an image of 1, 3 or 4 channels");
  decltype(image.reshape(1)) levels;
  image.reshape(1).convertTo(levels, doubles);
  const double white = image.depth() == bytes ? 255 : image.depth() == words ? 65535 : 1;
  numbers block;
  for (int row = 0; row < image.rows; ++row)
    for (int column = 0; column < image.cols; ++column) {
      const double *pixel = levels.template ptr<double>(row) + column * channels;
      if (channels == 1)
        append_number(block, *pixel);
      else
        for (int channel : {2, 1, 0, 3})
          append_number(block, channel < channels ? pixel[channel] / white : 1);
    }
  draw(channels == 1 ? "imshow" : "imshow_rgba", label, colours, block, image.cols);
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

/// A grid of numbers as colours: a range of rows, a matrix with `rows()`, `cols()` and `(i, j)`,
/// one of Armadillo's, or a `cv::Mat`.
/// `label` names the colour bar, and `colours` is one of matplotlib's colour maps.
template <class Grid>
void imshow(Grid &&grid, std::string_view label = {}, std::string_view colours = {}) {
  __livecxx::numbers block;
  std::size_t columns = 0;
  if constexpr (__livecxx::offers<__livecxx::cols_function, Grid &>) {
    columns = grid.cols();
    __livecxx::append_cells<Grid, decltype(grid.cols())>(block, grid, grid.rows(), grid.cols());
  } else if constexpr (__livecxx::offers<__livecxx::n_cols_member, Grid &>) {
    columns = grid.n_cols;
    __livecxx::append_cells(block, grid, grid.n_rows, grid.n_cols);
  } else if constexpr (__livecxx::offers<__livecxx::eval_function, Grid &>) {
    return livecxx::imshow(grid.eval(), label, colours);
  } else if constexpr (__livecxx::offers<__livecxx::channels_function, Grid &>) {
    return __livecxx::draw_channels(grid, label, colours);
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

/// Draws from now on in one panel of a grid. They are counted from 1, along the rows.
inline void subplot(int rows, int columns, int index) {
  constexpr int most = 20;
  if (rows < 1 || rows > most || columns < 1 || columns > most)
    throw std::invalid_argument("subplot takes from 1 to 20 rows and columns");
  if (index < 1 || index > rows * columns)
    throw std::invalid_argument("the index of this subplot must be from 1 to " +
                                std::to_string(rows * columns));
  __livecxx::draw("subplot", {}, {}, {double(rows), double(columns), double(index)});
}

/// Writes the figure so far to a file, whose suffix gives the format: .png, .svg or .pdf, say.
inline void savefig(const std::string &path, std::size_t dots_per_inch = 0) {
  if (dots_per_inch > 2400)
    throw std::invalid_argument("savefig takes at most 2400 dots per inch");
  // The kernel writes it, and has a current folder of its own.
  std::unique_ptr<char, void (*)(void *)> folder(::realpath(".", nullptr), std::free);
  if (!folder)
    throw std::runtime_error("savefig: the current folder is gone");
  __livecxx::draw("savefig", path, folder.get(), {}, dots_per_inch);
}

/// Shows the figure now, and starts another. Within a cell, a figure takes the place of the last
/// one with the same `id`, which makes an animation.
inline void show(std::string_view id = {}) { __livecxx::draw("show", id); }

} // namespace livecxx
