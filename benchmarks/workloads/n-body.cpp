#include <cmath>
#include <vector>

struct Vec {
  double x, y, z;
  Vec operator-(Vec o) const { return {x - o.x, y - o.y, z - o.z}; }
  Vec operator*(double s) const { return {x * s, y * s, z * s}; }
  void operator+=(Vec o) { x += o.x, y += o.y, z += o.z; }
};

double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

struct Body {
  Vec position, velocity;
};

Vec pull(const Body &on, const Body &by) {
  Vec d = by.position - on.position;
  double squared = dot(d, d) + 0.01;
  return d * (1 / (squared * std::sqrt(squared)));
}
// ----
std::vector<Body> bodies(1000);
double dt = 1e-4;
// ----
for (unsigned i = 0; i < bodies.size(); ++i)
  bodies[i].position = {std::sin(i + seed), std::cos(3 * i), i * 1e-3};
for (int step = 0; step < 60; ++step) {
  for (Body &body : bodies)
    for (const Body &other : bodies)
      body.velocity += pull(body, other) * dt;
  for (Body &body : bodies)
    body.position += body.velocity * dt;
}
for (const Body &body : bodies)
  checksum += dot(body.velocity, body.velocity);
