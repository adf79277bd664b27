// Marks the statements and the local variables of the user's functions, for the debugger.
//
// Only the AST knows where a statement begins and what is in scope there, and only CodeGen knows
// where a variable lies. So marks carry the one through to the other, in every cell. Frames.h takes
// them out of the IR again at once.

#pragma once

#include "CodeGen/Marks.h"

#include "llvm/ADT/StringSet.h"

namespace livecxx {

/// The marks' functions. A *site* is a place where the program can stop; they are numbered from 1.
/// A *slot* is the index of a variable among those of its function.
inline constexpr llvm::StringLiteral FrameMark = "__livecxx_frame", // (entry site, slots, on entry)
    SiteMark = "__livecxx_site",                                    // (site)
    LocalMark = "__livecxx_local";                                  // (slot, address)

/// A type that may have lengths which only the running program knows.
struct VariableShape {
  explicit VariableShape(clang::QualType Whole);

  /// Whether it is a pointer to the arrays, as a parameter `int m[n][n]` is.
  bool IsPointer = false;
  /// The outermost first.
  llvm::SmallVector<const clang::VariableArrayType *, 2> Arrays;
  /// What the last of those consists of, or else the whole type.
  clang::QualType Element;
};

/// What the debugger knows of one function, or of the definition of one top-level variable.
struct FrameTable {
  /// A scope is the slot of its newest variable, or this.
  static constexpr int EmptyScope = -1;

  struct Variable {
    /// Null for `*this`.
    const clang::ValueDecl *Declaration;
    /// Of the object, also where the variable is a reference. The next slots have the lengths of
    /// its `VariableShape`, and are in no scope.
    clang::QualType Type;
    int OuterScope;
  };
  struct Site {
    enum Kind {
      Entry,     ///< Before the body. The program is seen here, but never stops.
      Statement, ///< Before a statement, or at the closing brace.
      Round,     ///< Between two rounds of a loop.
    } What;
    unsigned Number;
    /// Of a simple statement; only the start of one that has others within it.
    clang::SourceRange Range;
    int Scope;
  };

  const clang::DeclaratorDecl *Subject;
  std::vector<Variable> Variables = {};
  std::vector<Site> Sites = {};
};

class StatementMarker {
public:
  /// Marks the functions in `D` that are the user's, in no template, and not marked yet. Their
  /// loops must have the marks of LoopMarks.h, which go by the conditions as they were written.
  void mark(clang::Decl *D);
  /// Leaves alone the code in cells of this name.
  void skipCell(llvm::StringRef Name) { SkippedCells.insert(Name); }
  /// Gives the number of a new site, at the definition of a top-level variable.
  unsigned addDefinition(const clang::VarDecl *V);

  llvm::ArrayRef<FrameTable> tables() const { return Tables; }

private:
  class Finder;
  class Rewriter;

  bool wantsMarks(const clang::FunctionDecl *F) const;

  std::optional<MarkBuilder> Build;
  clang::FunctionDecl *OfFrame = nullptr, *OfSite = nullptr, *OfLocal = nullptr;
  std::vector<FrameTable> Tables;
  unsigned LastSite = 0;
  llvm::DenseSet<const clang::Stmt *> MarkedBodies;
  llvm::StringSet<> SkippedCells;
};

} // namespace livecxx
