#include <cstdio>

struct Device {
  int id;
  explicit Device(int id) : id(id) { std::printf("Device %d\n", id); }
  virtual ~Device() { std::puts("~Device"); }
  virtual const char *kind() const { return "device"; }
};

struct Scanner : virtual Device {
  Scanner() : Device(1) { std::printf("Scanner sees %s\n", kind()); }
  const char *kind() const override { return "scanner"; }
};

struct Printer : virtual Device {
  long pages = 12;
  Printer() : Device(2) { std::printf("Printer sees %s\n", kind()); }
  virtual Printer *self() { return this; }
};

struct Copier : Scanner, Printer {
  Copier();
  ~Copier() override;
  Copier *self() override;
};

Copier::Copier() : Device(3) {}

Copier::~Copier() { std::puts("~Copier"); }

Copier *Copier::self() { return this; }

int main() {
  Device *device = new Copier;
  Printer *printer = dynamic_cast<Printer *>(device);
  std::printf("%s %ld %d\n", printer->kind(), printer->self()->pages, printer->id);
  delete device;
}
