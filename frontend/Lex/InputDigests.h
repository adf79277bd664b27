// Notes all that the preprocessor learns from outside a cell's text.

#pragma once

#include "Basic/Clang.h"

#include <set>

namespace livecxx {

/// It keeps a set, since the text of cells and headers decides in what order the others are read.
class InputDigests : public clang::PPCallbacks {
public:
  explicit InputDigests(const clang::Preprocessor &PP) : PP(PP) {}

  /// One for each version of each header, and for each answer of `__has_include` and its kin.
  std::set<uint64_t> Digests;
  /// How many times any was noted, whether or not it was new.
  uint64_t Count = 0;

  /// Takes in those of a header that was precompiled, as if its text had been read.
  void adopt(const std::set<uint64_t> &Theirs) {
    Digests.insert(Theirs.begin(), Theirs.end());
    ++Count;
  }

  void LexedFileChanged(clang::FileID File, LexedFileChangeReason Reason,
                        clang::SrcMgr::CharacteristicKind Kind, clang::FileID,
                        clang::SourceLocation) override;
  void HasInclude(clang::SourceLocation, llvm::StringRef Name, bool,
                  clang::OptionalFileEntryRef File, clang::SrcMgr::CharacteristicKind) override;
  void HasEmbed(clang::SourceLocation, llvm::StringRef, bool,
                clang::OptionalFileEntryRef) override {
    noteUnrepeatable();
  }
  void EmbedDirective(clang::SourceLocation, llvm::StringRef, bool, clang::OptionalFileEntryRef,
                      const clang::LexEmbedParametersResult &) override {
    noteUnrepeatable();
  }
  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &Macro,
                    clang::SourceRange, const clang::MacroArgs *) override;

private:
  void note(llvm::StringRef Name, uint64_t Value);
  void noteUnrepeatable();

  const clang::Preprocessor &PP;
};

} // namespace livecxx
