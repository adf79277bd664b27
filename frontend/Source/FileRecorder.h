// Notes all that a compilation learns from the disk, so that its result can be cached soundly.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class FileRecorder : public llvm::vfs::ProxyFileSystem {
public:
  using ProxyFileSystem::ProxyFileSystem;

  llvm::ErrorOr<llvm::vfs::Status> status(const llvm::Twine &Path) override;
  llvm::ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const llvm::Twine &Path) override;

  /// By absolute path, the digest of the very bytes that were read. It is empty for a file that was
  /// looked for in vain: one that appears there may hide a header that was found further on.
  llvm::json::Object take() { return std::move(Inputs); }

private:
  void note(const llvm::Twine &Path, std::string Digest);

  llvm::json::Object Inputs;
};

} // namespace livecxx
