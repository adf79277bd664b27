// Keeps the search path for headers, and has those of the user's read again once they have changed.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class HeaderTracker : public clang::PPCallbacks {
public:
  explicit HeaderTracker(clang::Preprocessor &PP) : PP(PP) {}

  void changeFolder(llvm::StringRef Path);
  /// Adds a folder to search, unless it is there already. A library's headers are system headers.
  void addSearchPath(llvm::StringRef Path, bool IsLibrary);
  /// Makes the next `#include` of each changed header read it, and the headers that lead to it.
  void refresh();
  /// Whether this cell has read a new version of any header.
  bool hasReadAnyAgain() const { return !ReadAgain.empty(); }
  /// Whether this cell has read a new version of the header that `Loc` is in.
  bool wasReadAgain(clang::SourceLocation Loc) const;
  void beginCell() {
    ReadAgain.clear();
    HasNews = false;
  }

  /// A cell's `#include` of one of the user's headers.
  struct Inclusion {
    std::string Path;
    /// The namespaces and `extern "C"` blocks around it, each as it is opened. None if it is
    /// inside a definition.
    std::optional<std::vector<std::string>> Scopes;
  };
  /// Those that would now read something else, in their order.
  std::vector<Inclusion> outdatedInclusions() const;
  /// Gives up on the changed headers that this cell has not read again.
  void forgetOutdated();
  /// By path, the digest of each header as it was last read; none if this cell has changed none.
  std::optional<llvm::json::Object> digests() const;

  void InclusionDirective(clang::SourceLocation Hash, const clang::Token &, llvm::StringRef, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef File, llvm::StringRef,
                          llvm::StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind Kind) override;
  void MacroDefined(const clang::Token &Name, const clang::MacroDirective *Directive) override;

private:
  struct Header {
    /// The version that was read; none once it is known to be out of date.
    clang::OptionalFileEntryRef File;
    llvm::StringRef Path;
    std::string Digest;
    llvm::SmallSetVector<Header *, 2> Includers;
    std::vector<std::pair<clang::IdentifierInfo *, const clang::MacroInfo *>> Macros;
  };

  Header *headerAt(clang::SourceLocation Loc) const;
  void outdate(Header &H);

  clang::Preprocessor &PP;
  std::string Folder;
  llvm::StringSet<> SearchPaths;
  /// By real path.
  llvm::StringMap<Header> Known;
  llvm::DenseMap<const clang::FileEntry *, Header *> ByFile;
  llvm::SmallPtrSet<Header *, 4> ReadAgain;
  llvm::MapVector<Header *, Inclusion> Inclusions;
  bool HasNews = false;
};

/// The real file system, except that it refuses devices and pipes, which could be read for ever.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> regularFiles();

} // namespace livecxx
