// Tells which of the thunks of Python's `cxx` would come out the same if they were compiled now.

#include "Query/Queries.h"
#include "Redefine/Uses.h"

#include "clang/Basic/CharInfo.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

StringRef codeOf(Frontend &F, unsigned Cell) {
  const SourceManager &SM = F.sema().getSourceManager();
  return SM.getBufferData(SM.getFileID(F.catalog().cellStart(Cell)));
}

/// Whether `D` can change only the meaning of its own name. An operator, a specialisation, or
/// the body of a class that was declared before can change that of any code.
bool isOnlyAName(const NamedDecl *D) {
  if (!D->getIdentifier() || D->isCXXClassMember() || isSpecialisation(D))
    return false;
  return isa<VarDecl, BindingDecl, FunctionDecl, FunctionTemplateDecl, TypedefNameDecl>(D) ||
         (isa<TagDecl>(D) && !D->getPreviousDecl());
}

/// For each way to change a thunk's meaning, the last cell that may have done so.
struct LastChanges {
  explicit LastChanges(Frontend &F) {
    const Catalog &Definitions = F.catalog();
    for (const Item &I : Definitions.items())
      for (Decl *D : I.IsStatement ? ArrayRef<Decl *>() : ArrayRef(I.Decls))
        forEachDeclared(D, [&](NamedDecl *Named) {
          if (isHelper(Named))
            return;
          (isOnlyAName(Named) ? ByName[Named->getName()] : Anything) = I.Cell;
          if (Named->getAsFunction())
            Function = I.Cell;
        });
    // No item declares what a library, a macro or a using-directive brings.
    for (unsigned Cell = Anything; Cell <= Definitions.cell(); ++Cell)
      for (StringRef Keyword : {"include", "define", "undef", "using"})
        if (codeOf(F, Cell).contains(Keyword))
          Anything = Cell;
  }

  llvm::StringMap<unsigned> ByName;
  /// Argument-dependent lookup may find a function for a template or a class that never named it.
  unsigned Function = 0;
  unsigned Anything = 0;
};

bool isCurrent(Frontend &F, const LastChanges &Last, StringRef Name) {
  // The store unlinks all code that reaches a body which has been replaced.
  const Symbol *Built = F.store().find(Name);
  const auto Entities = F.catalog().named(F.sema().PP.getIdentifierInfo(Name));
  if (!Built || Built->Linked == Symbol::Tier::None || Entities.empty())
    return false;
  Entity &Thunk = *Entities.front();
  if (Last.Anything > Thunk.Cell)
    return false;

  const StringRef Code = codeOf(F, Thunk.Cell);
  for (StringRef Rest = Code; !Rest.empty();) {
    const StringRef Word =
        Rest.take_while([](char C) { return isAsciiIdentifierContinue(C) || C & 0x80; });
    if (Last.ByName.lookup(Word) > Thunk.Cell)
      return false;
    Rest = Rest.drop_front(std::max<size_t>(Word.size(), 1));
  }

  recordUses(F.catalog(), Thunk, Thunk.Decl);
  llvm::SetVector<Entity *> Reached(Thunk.Uses.begin(), Thunk.Uses.end());
  for (size_t Index = 0; Index < Reached.size(); ++Index)
    Reached.insert_range(Reached[Index]->Uses);
  if (llvm::any_of(Reached, [&](const Entity *E) { return !E->Live || E->Cell > Thunk.Cell; }))
    return false;
  return Last.Function <= Thunk.Cell ||
         (!Code.contains("__livecxx_type_") && llvm::none_of(Thunk.Uses, [](const Entity *E) {
           return isa_and_nonnull<TemplateDecl, TypeDecl>(E->Decl);
         }));
}

} // namespace

json::Value listCurrentThunks(Frontend &F, const json::Object &Request) {
  json::Array Current;
  // A function that is called through a pointer gets its new body along with the next thunk.
  if (!F.catalog().hasBegun() || !F.store().takeOutdatedEntries().empty())
    return Current;
  const LastChanges Last(F);
  for (const json::Value &Name : *Request.getArray("symbols"))
    if (isCurrent(F, Last, *Name.getAsString()))
      Current.push_back(Name);
  return Current;
}

} // namespace livecxx
