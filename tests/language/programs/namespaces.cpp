#include <cstdio>

namespace lib {
inline namespace v2 {
int version() { return 2; }
} // namespace v2
namespace v1 {
int version() { return 1; }
} // namespace v1
} // namespace lib

namespace lib::shapes {
struct Disc {};
int corners(Disc) { return 0; }
} // namespace lib::shapes

template <class T> int describe(T shape) { return corners(shape); }

namespace lib::shapes {
struct Tile {};
int corners(Tile) { return 4; }
} // namespace lib::shapes

namespace old = lib::v1;

using lib::shapes::Tile;

using namespace lib;

extern "C" {
int plain_c(int n) { return n + version(); }
}

int main() { std::printf("%d %d %d\n", old::version(), plain_c(10), describe(Tile{})); }
