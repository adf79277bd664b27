#include <cstdio>

struct Animal {
  int legs = 4, eyes = 2;
  virtual int speak() const { return 1; }
  int count() const { return legs + eyes; }
};

struct Tagged {
  long tag = 9;
  virtual int label() const { return tag; }
};

struct Dog : Tagged, Animal {
  int speak() const override { return 20 + legs; }
};

int (Dog::*actions[])() const = {&Animal::speak, &Animal::count, &Dog::label};

int Animal::*field = &Animal::eyes;

Dog dog;

int main() {
  dog.*field = 1;
  for (auto action : actions)
    std::printf("%d ", (dog.*action)());
  std::printf("%d\n", actions[1] == &Animal::count);
}
