// The IR of all that the session has defined, by symbol, and how far each is linked.
//
// CodeGen's modules are kept here and never run. What runs is copied out of them (UnitBuilder.h)
// when a cell first reaches it. So a definition may mention what is not defined yet, the optimiser
// can inline across cells, and code can be built again when something that it uses is replaced.

#pragma once

#include "CodeGen/Frames.h"

#include <deque>

namespace livecxx {

struct CachedUnits;
struct Symbol;

/// The attribute of a function that is from a system header.
inline constexpr llvm::StringLiteral LibraryAttribute = "livecxx-library";

/// Whether `I` counts towards the size of its function, as an `alloca` does not.
bool takesTime(const llvm::Instruction &I);

/// What the link plan needs to know of a definition.
struct Summary {
  struct Reference {
    Symbol *Target;
    /// Whether the target's address is taken, so that anything may call it.
    bool TakesAddress;
    /// Whether the target is called directly or registered to run at exit, so that it runs at most
    /// once for each time that this reference is reached.
    bool RunsOnce;

    /// Whether it only registers the target, to be destroyed or to destroy something, later.
    bool isCleanup() const { return TakesAddress && RunsOnce; }
  };
  llvm::SmallVector<Reference, 4> References;
  unsigned Instructions = 0;
  bool HasLoop = false;
  bool CallsIndirectly = false;
};

/// A function or variable, across all the modules that mention it.
struct Symbol {
  /// Whether its code is linked, and if so whether it was optimised: see LinkPlan.h.
  enum class Tier { None, Cold, Hot };

  /// As CodeGen calls it.
  std::string Name;
  llvm::GlobalObject *Definition = nullptr;
  /// The symbol that this one is another name for.
  Symbol *Forward = nullptr;

  /// How its current definition was built, and its name in the executor then.
  Tier Linked = Tier::None;
  std::string LinkName;
  /// Once a function's address is taken, the link name of that address. It never changes: its code
  /// is patched to jump to each new body.
  std::string Entry;
  /// The linked definitions that refer to it.
  llvm::SmallSetVector<Symbol *, 2> Users;

  /// For a variable that moves when it is defined again, the pointer that functions reach it by.
  Symbol *Slot = nullptr;
  /// For a variable, the functions that are registered to destroy it.
  llvm::SmallVector<Symbol *, 1> Destructors;
  /// It runs once, as a step of its cell.
  bool IsStep = false;
  /// It is a library's function with a loop and much code under it, which callers only call.
  bool IsBulky = false;
  /// The units, built by an earlier session, that have its code. It then needs no `Definition`.
  CachedUnits *Cached = nullptr;
  /// The next definition of this name takes the place of `Definition`.
  bool AwaitsSuccessor = false;
  std::optional<Summary> Summarised;

  bool isFunction() const { return llvm::isa_and_nonnull<llvm::Function>(Definition); }
  /// The bytes of a variable that is defined.
  uint64_t size() const {
    return Definition->getDataLayout().getTypeAllocSize(Definition->getValueType());
  }
  /// The symbol that this one is another name for, or else itself.
  Symbol &resolved() { return Forward ? Forward->resolved() : *this; }
  /// Whether a library defines it; a `Definition` is then only there to be inlined.
  bool isExternal() const { return !Definition || Definition->hasAvailableExternallyLinkage(); }
};

class IRStore {
public:
  FramePlans Frames;

  /// Keeps `M`. Of several definitions of one name, the first counts.
  void absorb(std::unique_ptr<llvm::Module> M);
  /// The last module absorbed, whose target and flags are those of every module.
  llvm::Module &newest() const { return *Modules.back(); }

  /// The symbol that CodeGen's `Name` stands for, or null if no code has mentioned it.
  Symbol *find(llvm::StringRef Name) const;
  /// The same, but makes the symbol if there is none.
  Symbol &declare(llvm::StringRef Name);
  Symbol &symbolOf(const llvm::GlobalValue &G) const;
  const Summary &summary(Symbol &S) const;
  /// Every symbol, oldest first.
  const std::deque<Symbol> &symbols() const { return Symbols; }

  /// Leaves the name `Old` free for another symbol. Its symbol is then called `New`, if anything.
  void rename(llvm::StringRef Old, llvm::StringRef New = {});
  /// Makes the next definition of `New` replace that of `Old`, for all code that uses it.
  void redirectUsers(llvm::StringRef Old, llvm::StringRef New);
  /// Holds back the definition that will replace that of `S`, until `advance(S)`.
  void postpone(Symbol &S) { Postponed.try_emplace(&S); }
  void advance(Symbol &S);
  /// Has `S`, and all the code that reaches it, built again when it is next needed. A variable then
  /// gets new storage, with its initial value.
  void outdate(Symbol &S);
  /// Turns `S` into a name for `Target`, and gives a new symbol that has its definition.
  Symbol &merge(Symbol &S, Symbol &Target);
  /// Takes the definition of `S` away, so that code which reaches it is refused.
  void undefine(Symbol &S);
  /// Has every function built again when it is next needed.
  void outdateFunctions();

  /// The functions whose addresses the program holds, and whose code is out of date.
  llvm::SmallVector<Symbol *, 0> takeOutdatedEntries() { return OutdatedEntries.takeVector(); }
  /// The file-scope assembly that is not linked yet.
  bool hasAssembly() const { return !Assembly.empty(); }
  std::string takeAssembly() { return std::exchange(Assembly, {}); }
  /// A new link name: `Name` on its first use, and a numbered variant after that.
  std::string linkName(llvm::StringRef Name);
  bool isLinkName(llvm::StringRef Name) const { return LinkNames.contains(Name); }

  /// Whether any unit was tiered, so that the executor may have baseline code.
  bool HasTieredCode = false;

private:
  Symbol &create(llvm::StringRef Name);
  void define(Symbol &S, llvm::GlobalObject &G);

  std::vector<std::unique_ptr<llvm::Module>> Modules;
  std::deque<Symbol> Symbols;
  llvm::StringMap<Symbol *> ByName;
  llvm::DenseMap<const llvm::GlobalValue *, Symbol *> ByValue;
  llvm::StringMap<unsigned> LinkNames;
  llvm::SetVector<Symbol *> OutdatedEntries;
  llvm::DenseMap<Symbol *, llvm::GlobalObject *> Postponed;
  std::string Assembly;
};

} // namespace livecxx
