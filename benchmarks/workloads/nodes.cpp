#include <list>

struct Node {
  Node *left, *right;
};

Node *grow(int depth) {
  return depth ? new Node{grow(depth - 1), grow(depth - 1)} : new Node{nullptr, nullptr};
}

long fell(Node *tree) {
  long count = tree->left ? 1 + fell(tree->left) + fell(tree->right) : 1;
  delete tree;
  return count;
}
// ----
std::list<unsigned> kept;
// ----
for (unsigned i = 0; i < 3000000; ++i)
  kept.push_back(i + seed);
for (int round = 0; round < 60; ++round)
  checksum += fell(grow(16));
checksum += kept.back();
