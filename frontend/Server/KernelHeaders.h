// How a frontend gets precompiled headers from the kernel, while it works on a request:
//
//   {aside: "offers", name, path}        The kernel answers {offers: [{file, parent, macros,
//                                        directives}]}.
//   {aside: "take", file}                That one is being loaded.
//   {aside: "decline", file, obstacle}   It does not fit, and is passed over.
//   {aside: "reject", file, obstacle}    It was taken and does not fit, so this process ends.

#pragma once

#include "Lex/LibraryIncludes.h"

namespace livecxx {

class KernelHeaders final : public HeaderSupplier {
public:
  explicit KernelHeaders(int &Socket) : Socket(Socket) {}

  std::vector<HeaderOffer> offers(llvm::StringRef Name, llvm::StringRef Path) override;
  void take(llvm::StringRef File) override;
  void decline(llvm::StringRef File, llvm::StringRef Obstacle) override;
  [[noreturn]] void reject(llvm::StringRef File, llvm::StringRef Obstacle) override;

private:
  void tell(llvm::StringRef Aside, llvm::json::Object Fields);

  int &Socket;
};

/// All of the session's, if the newest cell has any: [{name, path, tokens, macros, directives,
/// is_new}]. `tokens` is 0 for one that was precompiled.
llvm::json::Array encodeInclusions(const LibraryIncludes &Includes);

} // namespace livecxx
