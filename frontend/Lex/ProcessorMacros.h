// Keeps the macros that describe this processor, such as `__AVX__`, from headers.
//
// Code is generated for this processor, but libraries are built for any. A header that chose a
// layout or an allocator by those macros would disagree with the library that was built from it.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

/// The kernel's choices; kernel/session/compiling/header_policy.py explains them.
struct HeaderPolicy {
  /// A library whose headers may see the processor, since `Defines` fix their layouts.
  struct Tuned {
    std::string PathPart;
    std::vector<std::pair<std::string, std::string>> Defines;
    /// If one of these macros is defined, the user has configured it, and it is like any other.
    std::vector<std::string> Unless;
  };

  /// Whether every header sees the processor.
  bool IsNative = true;
  /// What libraries are built with beyond the baseline, such as "+avx2".
  std::vector<std::string> Features;
  /// The compiler's own headers, from which no library of the user's takes a layout.
  std::string OwnFolder;
  std::vector<Tuned> Libraries;
};

class ProcessorMacros : public clang::PPCallbacks {
public:
  /// While this lives, the macros are defined as they are for a cell's own text.
  class Revealed {
  public:
    Revealed(ProcessorMacros &Owner, clang::SourceLocation Loc)
        : Owner(Owner), Loc(Loc), WereHidden(Owner.AreHidden) {
      Owner.setHidden(false, Loc);
    }
    ~Revealed() { Owner.setHidden(WereHidden, Loc); }

  private:
    ProcessorMacros &Owner;
    clang::SourceLocation Loc;
    bool WereHidden;
  };

  explicit ProcessorMacros(clang::Preprocessor &PP) : PP(PP) {}

  void FileChanged(clang::SourceLocation Loc, FileChangeReason Reason,
                   clang::SrcMgr::CharacteristicKind, clang::FileID) override;

  HeaderPolicy Policy;

private:
  void setHidden(bool Hide, clang::SourceLocation Loc);
  bool seesProcessor(clang::SourceLocation Loc);
  bool tune(const HeaderPolicy::Tuned &Library, clang::SourceLocation Loc);
  llvm::ArrayRef<clang::IdentifierInfo *> names();

  clang::Preprocessor &PP;
  /// The macros that this processor has and the baseline lacks, with the features they are for.
  std::optional<std::vector<std::string>> NamedFor;
  std::vector<clang::IdentifierInfo *> Names;
  bool AreHidden = false;
  std::vector<std::pair<clang::IdentifierInfo *, clang::MacroInfo *>> Hidden;
};

} // namespace livecxx
