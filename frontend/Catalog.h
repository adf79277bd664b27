// What the user has defined, cell by cell, and what uses what.

#pragma once

#include "Clang.h"

#include <deque>

namespace livecxx {

/// A thing with a name that the user declared outside any class or function, or a macro.
/// It stays the same entity for as long as earlier code follows its new definitions.
struct Entity {
  /// Its newest declaration; null for a macro.
  clang::NamedDecl *Decl = nullptr;
  const clang::IdentifierInfo *MacroName = nullptr;
  const clang::MacroInfo *Macro = nullptr;
  /// The last cell that defined it, or that repeated its definition.
  unsigned Cell = 0;
  bool Live = true;
  /// A statement's lambda uses it, and nobody knows how long that lives.
  bool Pinned = false;
  llvm::SmallSetVector<Entity *, 4> Uses, Users;

  std::string name() const;
};

/// One top-level declaration or statement of the user's.
struct Item {
  unsigned Cell = 0;
  /// From its first token to its last, as expanded. The last may be a `;` that was supplied.
  clang::SourceRange Range;
  /// The namespace that it is written in.
  clang::DeclContext *Context = nullptr;
  /// What it declares; for a statement, its function.
  llvm::SmallVector<clang::Decl *, 1> Decls;
  bool IsStatement = false;
  /// Whether a later cell has defined again something that it declares, or it did not run to its
  /// end.
  bool Superseded = false;

  /// The last cell that had it, or had it again unchanged.
  unsigned LastSeen = 0;
  /// How many of its tokens need no second parse if they come again, and their hash.
  unsigned ReusableTokens = 0;
  size_t ReusableHash = 0;
  /// Whether those tokens are only the class of `struct S {...} s;`.
  bool ReusesTypeOnly = false;
  /// What an item with the same head defines too.
  clang::NamedDecl *Headed = nullptr;
};

class Catalog {
public:
  /// Starts a cell whose source locations begin at `Start`.
  void beginCell(llvm::StringRef Name, clang::SourceLocation Start);
  unsigned cell() const { return CellNames.size() - 1; }
  llvm::StringRef cellName(unsigned Cell) const { return CellNames[Cell]; }
  clang::SourceLocation cellStart(unsigned Cell) const { return CellStarts[Cell]; }
  /// Whether `Loc`, which must be in the user's code, was read for an earlier cell.
  bool isEarlier(clang::SourceLocation Loc) const;

  /// All items and entities, the replaced ones too, oldest first.
  const std::deque<Item> &items() const { return Items; }
  const std::deque<Entity> &entities() const { return Entities; }

  /// Records an item; `Head` is the hash of its tokens before any body or initialiser.
  Item &addItem(Item I, std::optional<size_t> Head = {});
  /// The standing items with that head.
  llvm::ArrayRef<Item *> itemsHeaded(size_t Head);
  Item *itemOf(const clang::Decl *D) const { return ItemOf.lookup(D); }
  /// The declaration that a "previous definition is here" note at `Loc` means.
  clang::NamedDecl *declarationAt(clang::SourceLocation Loc) const { return DeclAt.lookup(Loc); }

  Entity &addEntity(clang::NamedDecl *D);
  /// An entity that no lookup finds, for what is left of an earlier definition.
  Entity &addRemnant(clang::NamedDecl *D);
  /// The entity that stands for a template's instance, which a specialisation may yet replace; or
  /// for the default argument of a parameter.
  Entity &instanceOf(const clang::NamedDecl *D);
  /// Marks that entity as replaced, and gives it. The next use of `D` gets another.
  Entity &retireInstance(const clang::NamedDecl *D);
  Entity &addMacro(const clang::IdentifierInfo *Name, const clang::MacroInfo *Macro);
  /// Makes `D` the newest declaration of `E`.
  void redeclare(Entity &E, clang::NamedDecl *D);
  /// The entity that `D` itself declares, if any.
  Entity *entityOf(const clang::Decl *D) const;
  Entity *macroNamed(const clang::IdentifierInfo *Name) const { return Macros.lookup(Name); }
  /// The live entities of that name, in any namespace.
  llvm::SmallVector<Entity *, 2> named(clang::DeclarationName Name);

  static void addUse(Entity &User, Entity &Used);
  static void clearUses(Entity &User);

private:
  void locate(clang::NamedDecl *D);

  std::vector<std::string> CellNames;
  std::vector<clang::SourceLocation> CellStarts;
  std::deque<Item> Items;
  std::deque<Entity> Entities, Instances;
  llvm::DenseMap<size_t, llvm::SmallVector<Item *, 1>> ByHead;
  llvm::DenseMap<const clang::Decl *, Item *> ItemOf;
  llvm::DenseMap<clang::SourceLocation, clang::NamedDecl *> DeclAt;
  llvm::DenseMap<const clang::Decl *, Entity *> ByDecl;
  llvm::DenseMap<clang::DeclarationName, llvm::SmallVector<Entity *, 1>> ByName;
  llvm::DenseMap<const clang::IdentifierInfo *, Entity *> Macros;
};

/// Whether `D` was replaced, and so is hidden from lookup.
/// A specialisation is not found by name, so only its entity can tell.
inline bool isRetired(const clang::Decl *D) {
  return !D->getIdentifierNamespace() && clang::Decl::getIdentifierNamespaceForKind(D->getKind());
}

/// The named declarations in `D`: itself, its enumerators or bindings, or what its braces hold.
void forEachDeclared(clang::Decl *D, llvm::function_ref<void(clang::NamedDecl *)> Visit);
/// If `D` is a class, the functions and their templates that are written in it, at any depth.
void forEachFunctionIn(clang::Decl *D, llvm::function_ref<void(clang::NamedDecl *)> Visit);

} // namespace livecxx
