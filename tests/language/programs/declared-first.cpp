#include <cstdio>

bool is_odd(unsigned n);

extern int depth;

struct Node;

int weight(const Node *);

template <class T> T largest(T a, T b);

static int helper();

inline int late_inline();

bool is_even(unsigned n) { return ++depth, n == 0 || is_odd(n - 1); }

int report(const Node *node) { return largest(weight(node), helper()) + late_inline(); }

bool is_odd(unsigned n) { return n != 0 && is_even(n - 1); }

int depth = 100;

struct Node {
  int value;
};

int weight(const Node *node) { return node->value; }

template <class T> T largest(T a, T b) { return a < b ? b : a; }

static int helper() { return 8; }

inline int late_inline() { return 1000; }

int main() {
  Node node{5};
  bool even = is_even(7);
  std::printf("%d %d %d\n", even, depth, report(&node));
}
