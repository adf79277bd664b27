#include <any>
#include <cstdio>
#include <typeinfo>

struct Base {
  virtual ~Base() = default;
};

template <class T> struct Holder : Base {};

namespace {
struct Secret : Base {};
} // namespace

Base *made[] = {new Holder<int>, new Secret};

const std::type_info *secret = &typeid(Secret);

std::any anything = Holder<char>();

inline int identity(int n) { return n; }

int (*taken_early)(int) = identity;

int main() {
  std::printf("%s %d ", typeid(Holder<int>).name(), !dynamic_cast<Holder<int> *>(made[0]));
  std::printf("%d %d ", !dynamic_cast<Secret *>(made[1]), *secret == typeid(Secret));
  std::printf("%d %d\n", !std::any_cast<Holder<char>>(&anything), taken_early == identity);
}
