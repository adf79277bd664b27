// The type of a variable that Python defines from an array of several dimensions.

#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <vector>

namespace livecxx {

/// Owns its elements, which lie in row-major order.
template <class T, std::size_t Rank> class ndarray {
public:
  using value_type = T;
  using shape_type = std::array<std::size_t, Rank>;

  ndarray() = default;
  /// Zeros, or a copy of the elements from `first` on.
  explicit ndarray(const shape_type &shape, const T *first = nullptr) : shape_(shape) {
    std::size_t count = 1;
    for (std::size_t length : shape)
      count *= length;
    if (first)
      elements_.assign(first, first + count);
    else
      elements_.resize(count);
  }

  const shape_type &shape() const { return shape_; }
  std::size_t shape(std::size_t axis) const { return shape_.at(axis); }
  std::size_t size() const { return elements_.size(); }
  template <std::size_t R = Rank> std::enable_if_t<R == 2, std::size_t> rows() const {
    return shape_[0];
  }
  template <std::size_t R = Rank> std::enable_if_t<R == 2, std::size_t> cols() const {
    return shape_[1];
  }

  T *data() { return reinterpret_cast<T *>(elements_.data()); }
  const T *data() const { return reinterpret_cast<const T *>(elements_.data()); }
  T *begin() { return data(); }
  const T *begin() const { return data(); }
  T *end() { return data() + size(); }
  const T *end() const { return data() + size(); }

  template <class... Index, class = std::enable_if_t<sizeof...(Index) == Rank>>
  T &operator()(Index... index) {
    return data()[offset(index...)];
  }
  template <class... Index, class = std::enable_if_t<sizeof...(Index) == Rank>>
  const T &operator()(Index... index) const {
    return data()[offset(index...)];
  }

private:
  template <class... Index> std::size_t offset(Index... index) const {
    std::size_t at = 0, axis = 0;
    ((at = at * shape_[axis++] + static_cast<std::size_t>(index)), ...);
    return at;
  }

  /// `std::vector<bool>` has no `data()`.
  struct flag {
    flag(bool value = false) : value(value) {}
    bool value;
  };

  shape_type shape_{};
  std::vector<std::conditional_t<std::is_same_v<T, bool>, flag, T>> elements_;
};

} // namespace livecxx
