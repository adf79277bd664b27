#include "Redefine/StructAliases.h"

using namespace clang;

namespace livecxx {
namespace {

const TagDecl *tagBehindPointers(QualType T) {
  return T->isPointerType() ? tagBehindPointers(T->getPointeeType()) : T->getAsTagDecl();
}

/// `T` with `Tag` behind its pointers.
QualType withTag(QualType T, const TagDecl *Tag) {
  ASTContext &Context = Tag->getASTContext();
  const QualType Bare = T->isPointerType()
                            ? Context.getPointerType(withTag(T->getPointeeType(), Tag))
                            : Context.getCanonicalTagType(Tag);
  return Context.getQualifiedType(Bare, T.getQualifiers());
}

} // namespace

StructAliases::StructAliases(Sema &S, Catalog &Definitions, const Entity &Struct)
    : S(S), Definitions(Definitions), Old(dyn_cast<RecordDecl>(Struct.Decl)) {
  const Item *Body =
      Old && Old->getDefinition() ? Definitions.itemOf(Old->getDefinition()) : nullptr;
  if (!Body || isa<CXXRecordDecl>(Old))
    return;
  for (Entity *User : Struct.Users) {
    auto *Alias = dyn_cast<TypedefDecl>(User->Decl);
    if (!Alias || !User->Live ||
        !declaresSameEntity(tagBehindPointers(Alias->getUnderlyingType()), Old))
      continue;
    // The struct's own cell is about to bring its own typedefs.
    if (const Item *Home = Definitions.itemOf(Alias); !Home || Home->LastSeen != Body->LastSeen)
      Aliases.push_back(User);
  }
}

void StructAliases::renew(llvm::function_ref<void(Entity &)> Retire) const {
  if (Aliases.empty())
    return;
  ASTContext &Context = S.Context;
  TranslationUnitDecl *Unit = Context.getTranslationUnitDecl();
  // It has no place: no conflict is to be blamed on it.
  auto *Tag = RecordDecl::Create(Context, Old->getTagKind(), Unit, {}, {}, Old->getIdentifier());
  S.PushOnScopeChains(Tag, S.TUScope);
  Entity &Struct = Definitions.addEntity(Tag);
  for (Entity *Each : Aliases) {
    auto *Alias = cast<TypedefDecl>(Each->Decl);
    Retire(*Each);
    if (Item *Home = Definitions.itemOf(Alias))
      Home->Superseded = false; // An exported program still needs its text.
    const QualType Type = withTag(Alias->getUnderlyingType(), Tag);
    auto *Fresh = TypedefDecl::Create(Context, Unit, Alias->getBeginLoc(), Alias->getLocation(),
                                      Alias->getIdentifier(),
                                      Context.getTrivialTypeSourceInfo(Type, Alias->getLocation()));
    S.PushOnScopeChains(Fresh, S.TUScope);
    Catalog::addUse(Definitions.addEntity(Fresh), Struct);
  }
}

} // namespace livecxx
