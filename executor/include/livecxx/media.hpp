// Documents and pictures as values. valueprint/readers/media.py shows them.

#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace livecxx {

/// Text or bytes of any MIME type.
struct media {
  std::string mime, data;
};

/// Rows of pixels from the top, with one byte a channel: grey, grey and alpha, RGB or RGBA.
struct bitmap {
  std::size_t width, height;
  std::string bytes;
};

} // namespace livecxx

namespace __livecxx {

inline const char *picture_type(std::string_view bytes) {
  if (bytes.substr(0, 8) == "\x89PNG\r\n\x1a\n")
    return "image/png";
  if (bytes.substr(0, 3) == "\xff\xd8\xff")
    return "image/jpeg";
  if (bytes.substr(0, 6) == "GIF87a" || bytes.substr(0, 6) == "GIF89a")
    return "image/gif";
  if (bytes.find("<svg") != bytes.npos)
    return "image/svg+xml";
  return nullptr;
}

inline livecxx::media picture(std::string bytes, const std::string &source) {
  if (const char *mime = picture_type(bytes))
    return {mime, std::move(bytes)};
  throw std::invalid_argument("livecxx::image: " + source + " is not PNG, JPEG, GIF or SVG");
}

inline livecxx::media picture_file(const std::string &path) {
  constexpr std::size_t largest = 64 << 20;
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(std::fopen(path.c_str(), "rb"),
                                                        std::fclose);
  std::string bytes;
  char block[1 << 14];
  while (file && bytes.size() <= largest && !std::feof(file.get()) && !std::ferror(file.get()))
    bytes.append(block, std::fread(block, 1, sizeof block, file.get()));
  if (!file || std::ferror(file.get()))
    throw std::runtime_error("livecxx::image: cannot read " + path + ": " + std::strerror(errno));
  if (bytes.size() > largest)
    throw std::length_error("livecxx::image: " + path + " is larger than 64 MiB");
  return picture(std::move(bytes), path);
}

template <class T> char channel(T level) {
  if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>)
    return static_cast<char>(level >= 1 ? 255 : level > 0 ? int(level * 255 + 0.5) : 0);
  else
    return static_cast<char>(level >= 255 ? 255 : level > 0 ? int(level) : 0);
}

/// Numbers wider than a byte are levels. Anything else is a byte, or a pixel made of bytes.
template <class Pixel> void append_pixel(std::string &bytes, const Pixel &pixel) {
  if constexpr (std::is_same_v<Pixel, bool> || (std::is_arithmetic_v<Pixel> && sizeof pixel > 1)) {
    bytes += channel(pixel);
  } else {
    static_assert(std::is_trivially_copyable_v<Pixel> && sizeof pixel <= 4 && alignof(Pixel) == 1,
                  "a pixel is a number, or a struct of up to four bytes");
    bytes.append(reinterpret_cast<const char *>(&pixel), sizeof pixel);
  }
}

} // namespace __livecxx

namespace livecxx {

inline media html(std::string source) { return {"text/html", std::move(source)}; }
inline media markdown(std::string source) { return {"text/markdown", std::move(source)}; }
inline media svg(std::string source) { return {"image/svg+xml", std::move(source)}; }

/// A formula. One that has no delimiters of its own is set on a line by itself.
inline media latex(std::string source) {
  bool is_delimited = source.find('$') != source.npos || source.rfind("\\[", 0) == 0 ||
                      source.rfind("\\(", 0) == 0 || source.rfind("\\begin", 0) == 0;
  return {"text/latex", is_delimited ? std::move(source) : "$$" + source + "$$"};
}

/// A picture from a file's path, or from the bytes of such a file in any container.
template <class Source> media image(const Source &source) {
  if constexpr (std::is_constructible_v<std::string, const Source &>) {
    std::string text(source);
    if (const char *mime = __livecxx::picture_type(text))
      return {mime, std::move(text)};
    return __livecxx::picture_file(text);
  } else {
    static_assert(sizeof *std::data(source) == 1, "pixels need a width and a height");
    auto *bytes = reinterpret_cast<const char *>(std::data(source));
    return __livecxx::picture({bytes, std::size(source)}, "the data");
  }
}

/// A picture from a range of pixels or channels, whose size tells how many channels there are.
/// Integers run from 0 to 255, and floating numbers from 0 to 1.
template <class Pixels, class = decltype(std::begin(std::declval<const Pixels &>()))>
bitmap image(const Pixels &pixels, std::size_t width, std::size_t height) {
  bitmap made{width, height, {}};
  for (const auto &pixel : pixels)
    __livecxx::append_pixel(made.bytes, pixel);
  std::size_t size = made.bytes.size(), channels = width && height ? size / width / height : 0;
  if (channels < 1 || channels > 4 || channels * width * height != size)
    throw std::invalid_argument("livecxx::image: " + std::to_string(size) + " values are not " +
                                std::to_string(width) + " x " + std::to_string(height) +
                                " pixels of 1 to 4 channels");
  return made;
}

/// The same from a pointer to `width * height * channels` bytes.
inline bitmap image(const void *bytes, std::size_t width, std::size_t height,
                    std::size_t channels) {
  std::string_view view(static_cast<const char *>(bytes), width * height * channels);
  return livecxx::image(view, width, height);
}

} // namespace livecxx
