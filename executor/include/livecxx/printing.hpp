// The parts of the helpers that kernel/session/display/printers.py generates. Part of every
// session's prelude.
//
// A helper runs in a fork that ends once the value is read, so nothing here is ever freed.

#pragma once

#include <livecxx/capture.hpp>

#include <cstddef>
#include <iostream>
#include <iterator>
#include <string>
#include <type_traits>
#include <utility>

namespace livecxx {
struct media;
struct bitmap;
} // namespace livecxx

namespace __livecxx {

struct answer {
  enum outcome : unsigned long { texts, objects } is;
  unsigned long type;
  const void *data; ///< texts, each after its size; or the addresses of objects of `type`
  std::size_t size;
  long total; ///< elements or rows in all; negative if unknown
  std::size_t columns;
};

/// What `write` makes of each of `count` objects, or of fewer once that is more than `enough`.
template <class T, class Write>
const answer *written(T *objects, std::size_t count, std::size_t enough, Write write) {
  auto *all = new std::string;
  for (T *object = objects; object != objects + count && all->size() <= enough; ++object) {
    std::string text = write(*object);
    std::size_t size = text.size();
    all->append(reinterpret_cast<const char *>(&size), sizeof size).append(text);
  }
  return new answer{answer::texts, 0, all->data(), all->size(), 0, 0};
}

/// A stream that stops a printer which writes without end. While it lives it also takes what goes
/// to `std::cout`, which many a first printer writes to in place of its parameter.
class text_sink : std::streambuf {
public:
  struct full {};

  explicit text_sink(std::size_t capacity) : stream(this), text_(capacity, '\0') {
    setp(text_.data(), text_.data() + capacity);
    stream.exceptions(std::ios::badbit);
    standard_output_ = std::cout.rdbuf(this);
  }
  ~text_sink() { std::cout.rdbuf(standard_output_); }
  std::string finish() { return std::string(pbase(), pptr()); }

  std::ostream stream;

private:
  int_type overflow(int_type) override { throw full{}; }
  std::string text_;
  std::streambuf *standard_output_;
};

/// Whether `Expression<T>` is well-formed. This header serves C++17 too.
template <template <class> class Expression, class T, class = void> constexpr bool has = false;
template <template <class> class Expression, class T>
constexpr bool has<Expression, T, std::void_t<Expression<T>>> = true;

template <class T> using bare = std::remove_cv_t<std::remove_reference_t<T>>;
template <class T> T &some();

/// Gathers objects of one type. A temporary is built on the heap instead.
template <class Reference> class gathering {
public:
  explicit gathering(std::size_t capacity) : addresses_(new const volatile void *[capacity]) {}

  template <class Make> void add(Make make) {
    // A number is copied too: a range may hand out one buffer again and again.
    if constexpr (!std::is_reference_v<Reference> || std::is_scalar_v<object>) {
      addresses_[size] = ::new object(make());
    } else {
      auto &&found = make();
      addresses_[size] = __builtin_addressof(found);
    }
    ++size;
  }
  const answer *finish(long total, std::size_t columns = 0) const {
    return new answer{answer::objects, type_id<object>(), addresses_, size, total, columns};
  }

  std::size_t size = 0;

private:
  using object = bare<Reference>;
  const volatile void **addresses_;
};

template <class T>
using json_dump = decltype(some<T>().dump(-1, ' ', false, T::error_handler_t::replace));

/// What `mime_bundle_repr` returned: JSON, or one of the objects of <livecxx/display.hpp>.
template <class Bundle> const answer *bundle(Bundle made) {
  if constexpr (has<json_dump, Bundle>) {
    return written(&made, 1, 0, [](Bundle &json) {
      return json.dump(-1, ' ', false, Bundle::error_handler_t::replace);
    });
  } else {
    constexpr bool is_bundle =
        std::is_same_v<Bundle, livecxx::media> || std::is_same_v<Bundle, livecxx::bitmap>;
    static_assert(is_bundle, "it must return nlohmann::json, or livecxx::html(...) or the like");
    gathering<Bundle> one(1);
    one.add([&] { return std::move(made); });
    return one.finish(1);
  }
}

using std::begin;
using std::end;
template <class T> using iterator_of = decltype(begin(some<T>()));
template <class T> using size_of = decltype(static_cast<long>(some<T>().size()));
template <class T> using declared_concept = typename T::iterator_concept;
template <class T> using declared_category = typename T::iterator_category;
template <class T> using evaluated = decltype(some<T>().eval());

/// Going over a single-pass range may read a file or a socket, which no fork can take back.
template <class Iterator> constexpr bool is_multi_pass() {
  if constexpr (has<declared_concept, Iterator>)
    return std::is_base_of_v<std::forward_iterator_tag, declared_concept<Iterator>>;
  else if constexpr (has<declared_category, Iterator>)
    return std::is_base_of_v<std::forward_iterator_tag, declared_category<Iterator>>;
  else // It has only what a range-based `for` needs.
    return std::is_copy_constructible_v<Iterator>;
}

template <class Range> long known_size(Range &range) {
  if constexpr (has<size_of, Range>)
    return static_cast<long>(range.size());
  else
    return -1;
}

/// The first `limit` elements of a range.
template <class Range> const answer *elements(Range &range, std::size_t limit) {
  if constexpr (!has<iterator_of, Range>) {
    gathering<decltype(range[0])> found(limit);
    while (found.size < limit && found.size < range.size())
      found.add([&]() -> decltype(auto) { return range[found.size]; });
    return found.finish(known_size(range));
  } else if constexpr (is_multi_pass<iterator_of<Range>>()) {
    gathering<decltype(*begin(range))> found(limit);
    auto last = end(range);
    // An element may live inside its iterator, so each iterator is kept.
    for (auto next = begin(range); next != last; ++next) {
      if (found.size == limit) {
        long total = known_size(range);
        return found.finish(total > static_cast<long>(limit) ? total : -1);
      }
      found.add([&]() -> decltype(auto) { return **::new auto(next); });
    }
    return found.finish(static_cast<long>(found.size));
  } else {
    return new answer{answer::objects, 0, nullptr, 0, -1, 0};
  }
}

template <class Matrix> const answer *cells_of(Matrix &matrix, std::size_t limit) {
  using index = bare<decltype(matrix.rows())>;
  std::size_t rows = matrix.rows(), columns = matrix.cols();
  gathering<decltype(matrix(index(), index()))> found(limit * limit);
  for (std::size_t row = 0; row < rows && row < limit; ++row)
    for (std::size_t column = 0; column < columns && column < limit; ++column)
      found.add([&]() -> decltype(auto) { return matrix(index(row), index(column)); });
  return found.finish(static_cast<long>(rows), columns);
}

/// The top left corner of a matrix. Eigen's lazy products have no cells until they are evaluated.
template <class Matrix> const answer *cells(Matrix &matrix, std::size_t limit) {
  if constexpr (!has<evaluated, Matrix>)
    return cells_of(matrix, limit);
  else if constexpr (std::is_reference_v<evaluated<Matrix>>)
    return cells_of(matrix.eval(), limit);
  else
    return cells_of(*::new auto(matrix.eval()), limit);
}

} // namespace __livecxx
