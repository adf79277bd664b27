// Tells the kernel, now and then in a long request, what Clang is working on:
//
//   {aside: "progress", header}     The library's header that is being parsed; empty for a cell.
//   {aside: "progress", template}   The outermost template that is being instantiated.

#pragma once

#include "Basic/Clang.h"

#include <chrono>

namespace livecxx {

class ProgressReporter {
public:
  ProgressReporter(clang::Sema &S, int &Socket) : S(S), Socket(Socket) {}

  void beginRequest();
  /// Clang has finished `D`, which is a top-level declaration or an instance of a function.
  void note(const clang::Decl *D);

private:
  clang::Sema &S;
  int &Socket;
  std::chrono::steady_clock::time_point NextReport;
};

} // namespace livecxx
