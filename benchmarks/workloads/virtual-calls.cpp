#include <memory>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};

struct Square : Shape {
  double side = seed % 7 + 1;
  double area() const override { return side * side; }
};

struct Circle : Shape {
  double radius = 2;
  double area() const override { return 3.25 * radius * radius; }
};

std::unique_ptr<Shape> make_shape(int i) {
  if (i % 3)
    return std::make_unique<Square>();
  return std::make_unique<Circle>();
}
// ----
std::vector<std::unique_ptr<Shape>> shapes;
// ----
for (int i = 0; i < 1000; ++i)
  shapes.push_back(make_shape(i));
for (int pass = 0; pass < 80000; ++pass)
  for (const auto &shape : shapes)
    checksum += shape->area();
