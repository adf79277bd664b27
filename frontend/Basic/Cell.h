// One cell: its text, its fixups, and the work that parsing it leaves for CodeGen.

#pragma once

#include "Basic/Fixup.h"

namespace livecxx {

struct Entity;

/// Something that happens when the cell runs. Its index in `Cell::Events` is called its position.
struct Event {
  enum Kind {
    Run,       ///< `Subject` is the function that holds a statement.
    Construct, ///< `Subject` is a variable that the cell defines.
    Restart,   ///< `Subject` is a static variable, in a definition that the cell repeats unchanged.
  };
  Kind What;
  clang::DeclaratorDecl *Subject;
  /// The earlier variable of the same type, whose users now use `Subject`.
  const clang::VarDecl *Replaces = nullptr;
  /// The other entities that had the name of `Subject`.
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
  /// The events before this position still call the old body of a function.
  unsigned From = 0;
};

/// Where a cell's text is kept, so that running it again can be told from running another.
struct Origin {
  /// The id of a notebook's cell, or the path of a file. Empty if it is not known.
  std::string Id = {};
  /// A file loses all that its last version had and this one lacks. A cell loses only overloads.
  bool IsFile = false;
};

struct Cell {
  std::string Name;
  std::string Code;
  std::vector<Fixup> Fixups = {};
  Origin Source = {};
  /// The entities to retire before anything is parsed, for `%del`.
  std::vector<Entity *> Deleted = {};
  /// Whether the kernel wrote it, to add to a cell that is running.
  bool IsHelper = false;
  /// Whether the kernel wrote it to read edited headers again. All that they repeat then stays.
  bool IsEdit = false;
  /// Whether it is a whole translation unit, to which none of a notebook's rules apply.
  bool IsProgram = false;
  /// Whether it is a cell of checks, which runs no `main` by itself.
  bool IsTest = false;
  /// The values of array bounds, each by the offset of its `[`. See Parse/RunTimeArrays.h.
  llvm::DenseMap<unsigned, uint64_t> Bounds = llvm::DenseMap<unsigned, uint64_t>();
  /// The name of the cell before, if that ran `main` by itself.
  std::optional<std::string> AfterMainOf = {};
  /// The options of its functions, as CodeGen/CodeOptions.h has them, if the user ever chose any.
  std::optional<std::string> CodeOptions = {};
  /// The symbols to build for a library, whether or not the cell uses them.
  std::vector<std::string> Exports = {};
  /// Called with the cell's file, before it is preprocessed.
  std::function<void(clang::FileEntryRef)> OnFile = {};
  /// Whether something outside may time its code.
  bool IsTimed = false;
  /// How the paths of its files in CodeGen/InstanceCache.h start. Empty if it is to have none.
  std::string CachePrefix = {};
  /// Called once it has parsed with no error, to do the instantiating that Clang has put off.
  std::function<void()> Instantiate = {};

  // Parsing fills in the rest.

  /// Whether `Fixups` grew, so that the cell must be parsed again in another fork.
  bool NeedsRetry = false;
  /// Whether one of its events is a call of `main` that the user did not write.
  bool RunsMain = false;
  std::vector<Event> Events = {};
  std::vector<Succession> Successions = {};
  /// The functions that the user's code in this cell defines outside classes.
  std::vector<const clang::FunctionDecl *> Functions = {};
  /// Those that it defines inside classes. `%%asm` lists them though nothing calls them.
  std::vector<const clang::FunctionDecl *> Members = {};
  /// The entities that it replaced in a way that earlier code cannot follow.
  std::vector<Entity *> Retired = {};
  /// The variables, replaced by this cell or an earlier one, that no live definition names any
  /// more. Their objects can be destroyed unless something points into them.
  std::vector<const clang::VarDecl *> Released = {};
  /// Overloads from earlier cells that the user may think this cell has replaced.
  std::vector<const Entity *> Rivals = {};

  void addFixup(Fixup New) {
    if (llvm::is_contained(Fixups, New))
      return;
    Fixups.push_back(New);
    NeedsRetry = true;
  }
};

/// Is told when a definition is removed. clang::ASTMutationListener has no callback for that.
class DefinitionListener {
public:
  /// `D` is about to lose its definition, and may then be given another.
  virtual void definitionWithdrawn(clang::Decl *D) = 0;

protected:
  ~DefinitionListener() = default;
};

} // namespace livecxx
