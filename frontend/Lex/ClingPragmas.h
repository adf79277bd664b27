// Collects the `#pragma cling` lines of headers, for the kernel to carry out.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// The kernel finds those of a cell's own text by itself, since they are magics.
class ClingPragmas : public clang::PragmaHandler {
public:
  /// One argument of one pragma, as in `#pragma cling Name("Argument")`.
  struct Request {
    std::string Name, Argument, Header;
  };

  ClingPragmas() : PragmaHandler("cling") {}
  void HandlePragma(clang::Preprocessor &PP, clang::PragmaIntroducer Introducer,
                    clang::Token &) override;

  std::vector<Request> take() { return std::exchange(Requests, {}); }

private:
  std::vector<Request> Requests;
};

} // namespace livecxx
