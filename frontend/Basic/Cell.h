// One cell: its text, its fixups, and the work that parsing it leaves for CodeGen.

#pragma once

#include "Basic/Fixup.h"

namespace livecxx {

struct Entity;

/// Something that happens when the cell runs. Its index in `Cell::Events` is called its position.
struct Event {
  enum Kind { Run, Construct, Destroy };
  Kind What;
  /// The function that holds a statement, or the variable to construct or destroy.
  clang::DeclaratorDecl *Subject;
  /// The earlier variable of the same type, whose users now use `Subject`.
  const clang::VarDecl *Replaces = nullptr;
  /// The other entities that had the name of `Subject`; or the one whose object is destroyed.
  llvm::SmallVector<Entity *, 1> Displaced = {};
};

/// An implicit `init_priority` of this plus its event's position marks each variable of the user's.
/// CodeGen then gives it a constructor function of its own, which can run between statements.
inline constexpr unsigned FirstPriority = 100000;

/// Code that was compiled to use `Old` is to use `New`, which needs a symbol of its own. If the two
/// are the same variable, only its symbol changes.
struct Succession {
  const clang::DeclaratorDecl *Old;
  clang::DeclaratorDecl *New;
};

struct Cell {
  std::string Name;
  std::string Code;
  std::vector<Fixup> Fixups = {};
  /// Called with the cell's file, before it is preprocessed.
  std::function<void(clang::FileEntryRef)> OnFile = {};

  // Parsing fills in the rest.

  /// Whether `Fixups` grew, so that the cell must be parsed again in another fork.
  bool NeedsRetry = false;
  std::vector<Event> Events = {};
  std::vector<Succession> Successions = {};
  /// The functions that the user's code in this cell defines outside classes.
  std::vector<const clang::FunctionDecl *> Functions = {};
  /// Those that it defines inside classes. `%%asm` lists them though nothing calls them.
  std::vector<const clang::FunctionDecl *> Members = {};
  /// The entities that it replaced in a way that earlier code cannot follow.
  std::vector<Entity *> Retired = {};

  void addFixup(Fixup New) {
    if (llvm::is_contained(Fixups, New))
      return;
    Fixups.push_back(New);
    NeedsRetry = true;
  }
};

/// Hears of a change to the AST that no clang::ASTMutationListener does, since C++ has none like
/// it.
class DefinitionListener {
public:
  /// `D` is about to lose its definition, and may then be given another.
  virtual void definitionWithdrawn(clang::Decl *D) = 0;

protected:
  ~DefinitionListener() = default;
};

} // namespace livecxx
