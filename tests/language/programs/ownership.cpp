#include <cstdio>
#include <memory>

struct Tree : std::enable_shared_from_this<Tree> {
  int value;
  std::weak_ptr<Tree> parent;
  std::shared_ptr<Tree> child;
  explicit Tree(int value) : value(value) {}
  ~Tree() { std::printf("~%d ", value); }
  std::shared_ptr<Tree> grow();
};

std::shared_ptr<Tree> Tree::grow() {
  child = std::make_shared<Tree>(value + 1);
  child->parent = shared_from_this();
  return child;
}

class Widget {
  struct Body;
  std::unique_ptr<Body> body;
public:
  Widget();
  ~Widget();
};

struct Widget::Body {
  Tree tree{50};
};

Widget::Widget() : body(new Body) {}

Widget::~Widget() = default;

auto root = std::make_shared<Tree>(1);

std::weak_ptr<Tree> leaf = root->grow()->grow();

int main() {
  Widget widget;
  std::printf("%d ", leaf.lock()->parent.lock()->value);
  root.reset();
  std::printf("%d ", leaf.expired());
}
