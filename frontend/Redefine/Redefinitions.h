// Decides what each new declaration replaces, and changes the AST and the catalog to match.
//
// Before an item that conflicts with an earlier cell is parsed, the earlier declaration is
// withdrawn. If something else declares it too, such as its class, only its definition is taken
// away. Otherwise it is hidden from lookup. After the item, each new declaration either succeeds a
// withdrawn one, so that earlier code follows it, or leaves that one retired and its users stale.

#pragma once

#include "Basic/Catalog.h"
#include "Basic/Cell.h"
#include "Redefine/Friendships.h"

namespace livecxx {

class AbiTags;
class CellTokens;
class ObjectLifetime;
class Specialisations;

class Redefinitions {
public:
  /// What is known, before it is parsed, of the item that will define a name again.
  struct Upcoming {
    /// It writes the name with a qualifier, and so needs the earlier declaration to stay.
    bool IsQualified = false;
    bool DefinesClass = false;
  };

  Redefinitions(clang::Sema &S, Catalog &Definitions, AbiTags &Tags, Specialisations &Templates,
                ObjectLifetime &Objects, DefinitionListener &Listener)
      : S(S), Definitions(Definitions), Tags(Tags), Templates(Templates), Objects(Objects),
        Listener(Listener), Friends(S, Definitions) {}

  /// Clears the way for a new definition of `D`, which is from an earlier cell.
  void withdraw(Cell &C, clang::NamedDecl *D, Upcoming Next);
  /// Retires `E`, whatever else declares it.
  void remove(Cell &C, Entity &E);
  /// Clears the way for a definition of the function `D` that deduces another return type. Earlier
  /// code keeps the old function, whole.
  void redeclareAfresh(Cell &C, clang::NamedDecl *D);
  /// Lets the next item define an instance of `Pattern`, a friend that a class template defines.
  void suspendPattern(clang::FunctionDecl *Pattern);
  /// Enters what `I` declares in the catalog, and adds the events that it makes to `C`. `Macros`
  /// are those that were expanded in it.
  void adopt(Cell &C, const Item &I, llvm::ArrayRef<Entity *> Macros);
  /// An exception left `C` at the event at `Position`, so the variables from there on were never
  /// constructed. Gives their names back to the earlier variables for which `IsBuilt` holds.
  void retract(const Cell &C, unsigned Position,
               llvm::function_ref<bool(const clang::VarDecl *)> IsBuilt);

  /// Before a file is parsed, hides the other files' local names that it spells.
  void beginFile(Cell &C, const CellTokens &T);
  /// Gives back the names that the file's own local ones have hidden.
  void endFile(Cell &C);

  /// Notes that a library has a symbol called `Name`, which a global variable must therefore avoid.
  void reserveSymbol(clang::DeclarationName Name) { LibrarySymbols.insert(Name); }

  /// Whether `D` has lost its definition, and waits for another.
  bool isUndefined(const clang::Decl *D) const { return Undefined.contains(D->getCanonicalDecl()); }
  /// Whether the class `D` no longer is what its tokens say: a part of it was replaced from
  /// outside, or a static member was never built.
  bool hasLostPart(const clang::Decl *D) const {
    return Incomplete.contains(D->getCanonicalDecl());
  }
  /// The body that `D` had in its class, if a definition outside it has replaced that.
  const clang::Stmt *overriddenBody(const clang::Decl *D) const { return Overridden.lookup(D); }

private:
  void retire(Cell &C, Entity &E);
  void retireQuietly(Cell &C, Entity &E);
  bool isOfAnotherOrigin(const Cell &C, const Entity &E) const;
  bool isLocalToAnotherFile(const Cell &C, const Entity &E) const;
  /// Keeps `New` from succeeding a namesake, if either is local to a file that the other is not in.
  void keepApart(Cell &C, clang::NamedDecl *New);
  void retireParts(Cell &C, Entity &Class);
  void undefineVariable(clang::VarDecl *V);
  void undefineEnum(Cell &C, clang::EnumDecl *Enum);
  void resumePatterns(const Item &I);
  void hide(clang::NamedDecl *D);
  void restore(Entity &E, clang::NamedDecl *D, bool Visible);
  Entity &enter(Cell &C, clang::NamedDecl *D);
  Entity &enterLate(clang::NamedDecl *Member);
  Entity &redefine(Cell &C, clang::NamedDecl *Old, clang::NamedDecl *New);
  void succeed(Cell &C, Entity &E, clang::NamedDecl *New);

  clang::Sema &S;
  Catalog &Definitions;
  AbiTags &Tags;
  Specialisations &Templates;
  ObjectLifetime &Objects;
  DefinitionListener &Listener;
  Friendships Friends;
  /// The former definition of each declaration that waits for a new one.
  llvm::DenseMap<const clang::Decl *, clang::NamedDecl *> Undefined;
  /// The bodies that were written in a class, and that a definition outside it has replaced.
  llvm::DenseMap<const clang::Decl *, clang::Stmt *> Overridden;
  /// The types of the variables for which `isFollowable` held before they lost their definitions.
  /// That test needs the initialiser, and so may the type.
  llvm::DenseMap<const clang::Decl *, clang::QualType> FollowableTypes;
  /// The classes for which `hasLostPart` holds.
  llvm::DenseSet<const clang::Decl *> Incomplete;
  /// The bodies that `suspendPattern` has taken away for one item.
  llvm::SmallVector<std::pair<clang::FunctionDecl *, clang::Stmt *>, 0> Suspended;
  /// The identifier namespaces that each hidden declaration had.
  llvm::DenseMap<const clang::Decl *, unsigned> LookupKinds;
  /// Names that a hidden declaration has already mangled; a new one needs an ABI tag.
  llvm::DenseSet<clang::DeclarationName> MangledNames;
  llvm::DenseSet<clang::DeclarationName> LibrarySymbols;
  /// The origins that are files.
  llvm::StringSet<> Files;
  /// What is hidden until the end of this file, each with the file's own declaration of its name.
  llvm::SmallVector<std::pair<Entity *, clang::NamedDecl *>, 0> Shadowed;
};

} // namespace livecxx
