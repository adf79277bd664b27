// What the user has defined, cell by cell, and what uses what.

#pragma once

#include "Basic/DeclTraits.h"

#include <deque>

namespace livecxx {

/// A named thing that the user declared outside any class or function, or a macro.
/// Earlier code *follows* a redefinition if it uses the new definition without being parsed again.
/// An entity stays the same one for as long as that is so.
struct Entity {
  /// Its newest declaration; null for a macro.
  clang::NamedDecl *Decl = nullptr;
  const clang::IdentifierInfo *MacroName = nullptr;
  const clang::MacroInfo *Macro = nullptr;
  /// The last cell that defined it, or that repeated its definition.
  unsigned Cell = 0;
  /// False once it is retired: replaced by a definition that its users cannot follow.
  bool Live = true;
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
  /// Whether it is obsolete: a later cell replaced something that it declares, or an
  /// exception kept it from running to its end.
  bool Superseded = false;

  // For Reruns, which skips an item that a cell repeats unchanged.

  /// The last cell that had this item.
  unsigned LastSeen = 0;
  /// Where it begins in that cell, if that is not its first.
  clang::SourceLocation RepeatedAt = {};
  /// How many events of that cell came before it.
  unsigned Position = 0;
  /// How many origins have it in their last version.
  unsigned Origins = 0;
  /// How many of its tokens need no second parse if they come again, and their hash.
  unsigned ReusableTokens = 0;
  size_t ReusableHash = 0;
  /// Whether those tokens are only the class of `struct S {...} s;`.
  bool ReusesTypeOnly = false;
  /// Whether it starts afresh when it comes again, unless only its header was edited elsewhere.
  bool IsReusedOnlyByEdits = false;
  /// What the tokens before its body or initialiser declare. A later item that starts with the same
  /// tokens defines that again.
  clang::NamedDecl *Headed = nullptr;
};

class Catalog {
public:
  /// Starts a cell whose source locations begin at `Start`.
  void beginCell(llvm::StringRef Name, llvm::StringRef OriginId, clang::SourceLocation Start);
  bool hasBegun() const { return !CellNames.empty(); }
  /// The number of the newest cell.
  unsigned cell() const { return CellNames.size() - 1; }
  llvm::StringRef cellName(unsigned Cell) const { return CellNames[Cell]; }
  llvm::StringRef cellOrigin(unsigned Cell) const { return CellOrigins[Cell]; }
  clang::SourceLocation cellStart(unsigned Cell) const { return CellStarts[Cell]; }
  /// Whether `Loc`, which must be in the user's code, was read for an earlier cell.
  bool isEarlier(clang::SourceLocation Loc) const;

  /// All items and entities, the replaced ones too, oldest first.
  const std::deque<Item> &items() const { return Items; }
  const std::deque<Entity> &entities() const { return Entities; }

  /// Records an item. `Head` is the hash of its head: the tokens before any body or initialiser.
  Item &addItem(Item I, std::optional<size_t> Head = {});
  /// The items with that head, less the obsolete ones.
  llvm::ArrayRef<Item *> itemsHeaded(size_t Head);
  /// The items that cells with the newest cell's origin have had, and that may not be obsolete yet.
  llvm::SetVector<Item *> &itemsOfOrigin() { return ByOrigin[CellOrigins.back()]; }
  Item *itemOf(const clang::Decl *D) const { return ItemOf.lookup(D); }
  /// The declaration that a "previous definition is here" note at `Loc` means.
  clang::NamedDecl *declarationAt(clang::SourceLocation Loc) const { return DeclAt.lookup(Loc); }

  /// A new name for the function of a top-level statement.
  std::string nameStatement();

  Entity &addEntity(clang::NamedDecl *D);
  /// An entity that is never live, for a declaration that has an error.
  Entity &addInvalid(clang::NamedDecl *D);
  /// The entity that stands for a template's instance, which a specialisation may yet replace; or
  /// for the default argument of a parameter.
  Entity &instanceOf(const clang::NamedDecl *D);
  /// Retires `instanceOf(D)`, and gives it. The next use of `D` gets a new entity.
  Entity &retireInstance(const clang::NamedDecl *D);
  Entity &addMacro(const clang::IdentifierInfo *Name, const clang::MacroInfo *Macro);
  /// Makes `D` the newest declaration of `E`.
  void redeclare(Entity &E, clang::NamedDecl *D);
  /// The entity that `D` itself declares, if any.
  Entity *entityOf(const clang::Decl *D) const;
  /// The entity of `D`, or else of the innermost class, function or template that it is in.
  Entity *entityAround(const clang::Decl *D) const;
  Entity *macroNamed(const clang::IdentifierInfo *Name) const { return Macros.lookup(Name); }
  auto macros() const { return llvm::make_second_range(Macros); }
  /// The live entities of that name, in any namespace.
  llvm::SmallVector<Entity *, 2> named(clang::DeclarationName Name);

  static void addUse(Entity &User, Entity &Used);
  static void clearUses(Entity &User);

private:
  void locate(clang::NamedDecl *D);
  void locateInClass(clang::Decl *D);

  unsigned Statements = 0;
  std::vector<std::string> CellNames, CellOrigins;
  llvm::StringMap<llvm::SetVector<Item *>> ByOrigin;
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

} // namespace livecxx
