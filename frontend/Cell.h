// One cell: its text, how it is to be mended, and what parsing it found for the back end to do.

#pragma once

#include "Clang.h"

namespace livecxx {

struct Entity;

/// A change to how a cell is parsed. Where a notebook's rules allow what C++ does not, a fork fails
/// and reports mends, and the next fork of the same state starts with them.
struct Mend {
  enum Kind {
    Withdraw,       ///< Take the earlier declaration `Subject` away before the item at `Token`.
    Undefine,       ///< The same for a qualified name, whose declaration must stay if it can.
    Contest,        ///< The item at `Token` declares the name at `Subject`, as the other side has.
    Favour,         ///< The name at `Subject` is the user's, whatever a using-directive brings in.
    Qualify,        ///< The name at `Token` is the user's.
    CaptureCopy,    ///< The capture at `Token` copies a top-level variable, an array if `Subject`.
    CaptureNothing, ///< The capture at `Token` is of a constant or by reference, and needless.
    CaptureImplied, ///< The `=` at `Token` also copies the variable named at `Subject`.
    ImpliedArray,   ///< The same, for an array.
    Respecialise,   ///< The item at `Token` specialises the earlier instance `Subject`.
    KeepInstances,  ///< Templates cannot be instantiated again with what the cell replaces.
    FullEvaluation, ///< The item at `Token` needs the whole limit of constant evaluation.
  };
  Kind What;
  /// An index into the cell's preprocessed tokens.
  unsigned Token;
  /// An address that every fork of the state shares, a token's index, or a flag.
  uint64_t Subject = 0;

  bool operator==(const Mend &) const = default;
};

/// Something that happens when the cell runs. An event's index is its position.
struct Event {
  enum Kind { Run, Construct, Destroy };
  Kind What;
  /// The function of a statement, or a variable.
  clang::DeclaratorDecl *Subject;
  /// The variable of the same type that `Subject` takes over from.
  const clang::VarDecl *Replaces = nullptr;
  /// What else had its name until now; or the entity whose object is destroyed.
  llvm::SmallVector<Entity *, 1> Displaced = {};
};

/// `New` needs a symbol of its own, and earlier code that uses `Old` is to use it. If they are the
/// same variable, only its symbol changes.
struct Succession {
  const clang::DeclaratorDecl *Old;
  clang::DeclaratorDecl *New;
};

struct Cell {
  std::string Name;
  std::string Code;
  std::vector<Mend> Mends = {};
  /// Called with the cell's file, before it is preprocessed.
  std::function<void(clang::FileEntryRef)> OnFile = {};

  /// Whether `Mends` changed, so that the cell must be parsed again in another fork.
  bool Mended = false;
  std::vector<Event> Events = {};
  std::vector<Succession> Successions = {};
  /// The functions that the user's code in this cell defines.
  std::vector<const clang::FunctionDecl *> Functions = {};
  /// Those that it defines inside classes, which a listing builds though nothing calls them.
  std::vector<const clang::FunctionDecl *> Members = {};
  /// What it replaced in a way that earlier code cannot follow.
  std::vector<Entity *> Retired = {};

  void mend(Mend M) {
    if (llvm::is_contained(Mends, M))
      return;
    Mends.push_back(M);
    Mended = true;
  }
};

/// What the name of each top-level statement's function starts with.
inline constexpr llvm::StringLiteral StatementPrefix = "__livecxx_statement_";

/// Whether the kernel wrote `D`, and will call it by its address.
inline bool isHelper(const clang::Decl *D) {
  auto *F = llvm::dyn_cast<clang::FunctionDecl>(D);
  return F && F->isExternC() && F->getName().starts_with("__livecxx");
}

/// Whether `Loc` is in a cell, or in a header of the user's own.
inline bool isInUserCode(const clang::SourceManager &SM, clang::SourceLocation Loc) {
  return Loc.isValid() && !SM.isLoadedSourceLocation(Loc) &&
         !SM.isInSystemHeader(SM.getExpansionLoc(Loc));
}

inline bool isInUserCode(const clang::Decl *D) {
  return isInUserCode(D->getASTContext().getSourceManager(), D->getLocation());
}

/// Whether `D` is written in a cell itself, and not in a header.
inline bool isInCell(const clang::Decl *D) {
  const clang::SourceManager &SM = D->getASTContext().getSourceManager();
  return isInUserCode(D) && SM.isWrittenInMainFile(SM.getIncludeLoc(
                                SM.getFileID(SM.getExpansionLoc(D->getLocation()))));
}

} // namespace livecxx
