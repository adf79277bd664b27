// The user's `#include`s of libraries' headers. Each is given a precompiled header in place of its
// text if the kernel has one that fits, and is described so that the kernel can have one made.
//
// A cell is preprocessed before it is parsed. So a header is loaded when the preprocessor meets it,
// for its macros, and what the cell declares ahead of it is checked when the parser gets there.

#pragma once

#include "Lex/HeaderFacts.h"

#include <deque>

namespace livecxx {

class ProcessorMacros;

/// A precompiled header that the kernel has.
struct HeaderOffer {
  std::string File;
  /// The file of the one that it was compiled on; empty if that is the prelude.
  std::string Parent;
  /// What it was compiled under, as an `Inclusion` has them.
  std::set<std::string> Macros, Directives;
  /// Read only once all else fits.
  HeaderFacts Facts = {};
};

/// The kernel's side.
class HeaderSupplier {
public:
  /// Those of the header that `Name` has found at `Path`, the best first.
  virtual std::vector<HeaderOffer> offers(llvm::StringRef Name, llvm::StringRef Path) = 0;
  /// Says that `File` is about to be loaded. The kernel checks it against the disk meanwhile.
  virtual void take(llvm::StringRef File) = 0;
  /// Says why `File` is passed over.
  virtual void decline(llvm::StringRef File, llvm::StringRef Obstacle) = 0;
  /// Ends this process, which has taken `File`, for the cell to be compiled without it.
  [[noreturn]] virtual void reject(llvm::StringRef File, llvm::StringRef Obstacle) = 0;

protected:
  ~HeaderSupplier() = default;
};

class LibraryIncludes : public clang::PPCallbacks {
public:
  struct Inclusion {
    /// As it was written, and as it was found.
    std::string Name, Path;
    /// The cell's tokens that come before it, and those that it gave as text.
    unsigned Position = 0, Tokens = 0;
    /// The user's macros that it consulted, each as `spellMacro` gives it.
    std::set<std::string> Macros = {};
    /// As `usersDirectives` gives them; none unless it stands between top-level items.
    std::optional<std::set<std::string>> Directives = {};
    /// The precompiled header that took its place.
    const HeaderOffer *Taken = nullptr;
    std::vector<clang::Decl *> ForCodeGen = {};
  };

  LibraryIncludes(clang::CompilerInstance &Compiler, ProcessorMacros &Processor,
                  clang::ASTConsumer &CodeGen)
      : Compiler(Compiler), PP(Compiler.getPreprocessor()), Processor(Processor), CodeGen(CodeGen) {
  }

  /// A cell is about to be preprocessed into `Tokens`.
  void beginCell(const std::vector<clang::Token> &Tokens);
  /// The parser is between items, at the token at `Position`.
  void reach(unsigned Position);

  /// The session's, less any that changed nothing.
  llvm::ArrayRef<Inclusion> all() const { return Included; }
  llvm::ArrayRef<Inclusion> ofCell() const { return all().drop_front(FirstOfCell); }

  /// While this is null, every header is read as text, and none is noted.
  HeaderSupplier *Supplier = nullptr;
  std::function<void(const HeaderFacts &)> OnLoad;

  void InclusionDirective(clang::SourceLocation Hash, const clang::Token &, llvm::StringRef Name,
                          bool, clang::CharSourceRange, clang::OptionalFileEntryRef File,
                          llvm::StringRef, llvm::StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind Kind) override;
  /// Must be called ahead of `ProcessorMacros`, which may define macros as a header is entered.
  void FileChanged(clang::SourceLocation Loc, FileChangeReason Reason,
                   clang::SrcMgr::CharacteristicKind, clang::FileID Previous) override;
  void FileSkipped(const clang::FileEntryRef &, const clang::Token &,
                   clang::SrcMgr::CharacteristicKind) override {
    Announced.reset();
  }
  void MacroDefined(const clang::Token &Name, const clang::MacroDirective *Directive) override {
    const clang::MacroDirective *Previous = Directive->getPrevious();
    noteChange(Name, Previous && Previous->isDefined() ? Previous->getMacroInfo() : nullptr);
  }
  void MacroUndefined(const clang::Token &Name, const clang::MacroDefinition &Macro,
                      const clang::MacroDirective *) override {
    noteChange(Name, Macro.getMacroInfo());
    noteUse(Name, Macro);
  }
  void MacroExpands(const clang::Token &Name, const clang::MacroDefinition &Macro,
                    clang::SourceRange, const clang::MacroArgs *) override {
    noteUse(Name, Macro);
  }
  void Defined(const clang::Token &Name, const clang::MacroDefinition &Macro,
               clang::SourceRange) override {
    noteUse(Name, Macro);
  }
  void Ifdef(clang::SourceLocation, const clang::Token &Name,
             const clang::MacroDefinition &Macro) override {
    noteUse(Name, Macro);
  }
  void Ifndef(clang::SourceLocation, const clang::Token &Name,
              const clang::MacroDefinition &Macro) override {
    noteUse(Name, Macro);
  }

private:
  void noteChange(const clang::Token &Name, const clang::MacroInfo *Old);
  bool hasChangedMacros() const;
  void noteUse(const clang::Token &Name, const clang::MacroDefinition &Macro);
  void trySubstitute(Inclusion &Entered, clang::SourceLocation Where);
  /// Each gives what keeps the offer from standing in for the text here, if anything does.
  std::optional<std::string> obstacle(HeaderOffer &Offer);
  std::optional<std::string> differingMacro(const HeaderFacts &Facts);
  /// What is declared here, and was not under `Offer` when that was compiled.
  VisibleNames namesBeside(const HeaderOffer &Offer) const;
  /// Whether it is not loaded yet, and was compiled on the prelude alone or on all that are.
  bool canFollow(const HeaderOffer &Offer) const;

  clang::CompilerInstance &Compiler;
  clang::Preprocessor &PP;
  ProcessorMacros &Processor;
  clang::ASTConsumer &CodeGen;

  /// In the order of their `#include`s.
  std::deque<HeaderOffer> Loaded;
  /// The headers that have declared something. No offer would fit a second time.
  llvm::StringSet<> Seen;

  const std::vector<clang::Token> *Lexed = nullptr;
  std::vector<Inclusion> Included;
  size_t FirstOfCell = 0, Reached = 0;
  /// The one whose file is about to be entered, unless its include guard keeps it out.
  std::optional<Inclusion> Announced;
  /// The file of the last of `Included`, until the preprocessor leaves it.
  clang::FileID Open;
  /// The macros that it has defined or undefined, each as it was before.
  llvm::DenseMap<const clang::IdentifierInfo *, const clang::MacroInfo *> Replaced;
};

} // namespace livecxx
