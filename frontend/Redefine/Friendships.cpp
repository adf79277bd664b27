#include "Redefine/Friendships.h"

#include "Redefine/FreshDeclarations.h"

#include "clang/AST/DeclFriend.h"

using namespace clang;

namespace livecxx {
namespace {

void collectClasses(Decl *D, SmallVectorImpl<CXXRecordDecl *> &Classes) {
  if (auto *Template = dyn_cast<ClassTemplateDecl>(D)) {
    collectClasses(Template->getTemplatedDecl(), Classes);
    for (ClassTemplateSpecializationDecl *Instance : Template->specializations())
      if (!Instance->isExplicitSpecialization())
        collectClasses(Instance, Classes);
  }
  auto *Class = dyn_cast<CXXRecordDecl>(D);
  if (!Class || Class->isInjectedClassName() || !(Class = Class->getDefinition()))
    return;
  Classes.push_back(Class);
  for (Decl *Member : Class->decls())
    if (auto *Inner = dyn_cast<CXXRecordDecl>(Member);
        !Inner || Inner->isThisDeclarationADefinition())
      collectClasses(Member, Classes);
}

} // namespace

void Friendships::forEachFriend(
    llvm::function_ref<void(CXXRecordDecl *, FriendDecl *)> Visit) const {
  SmallVector<CXXRecordDecl *> Hosts;
  for (const Entity &E : Definitions.entities())
    if (E.Live && E.Decl)
      collectClasses(E.Decl, Hosts);
  for (CXXRecordDecl *Host : Hosts)
    for (FriendDecl *Friend : llvm::to_vector(Host->friends()))
      Visit(Host, Friend);
}

void Friendships::befriend(CXXRecordDecl *Host, QualType Friend) {
  const SourceLocation Loc = Host->getLocation();
  auto *Added = FriendDecl::Create(S.Context, Host, Loc,
                                   S.Context.getTrivialTypeSourceInfo(Friend, Loc), Loc);
  Added->setAccess(AS_public);
  Host->addDecl(Added); // So that later instances of a template have it too.
}

bool Friendships::isBefriended(const NamedDecl *D) const {
  if (!D->getAsFunction() || isSpecialisation(D))
    return false;
  // A friend in a template is tied to no declaration until the template is instantiated.
  bool Found = false;
  forEachFriend([&](CXXRecordDecl *, FriendDecl *Friend) {
    Found |= Friend->getFriendDecl() && Friend->getFriendDecl()->getDeclName() == D->getDeclName();
  });
  return Found;
}

void Friendships::passOn(const CXXRecordDecl *Old) {
  CXXRecordDecl *Fresh = nullptr;
  forEachFriend([&](CXXRecordDecl *Host, FriendDecl *Friend) {
    const TypeSourceInfo *Type = Friend->getFriendType();
    if (!Type || !declaresSameEntity(Type->getType()->getAsTagDecl(), Old))
      return;
    Fresh = Fresh ? Fresh : declareAfresh(Old);
    befriend(Host, S.Context.getCanonicalTagType(Fresh));
  });
}

void Friendships::passOn(const NamedDecl *Old, ClassTemplateDecl *New) {
  if (!isa_and_nonnull<ClassTemplateDecl>(Old) || Old->getDeclName() != New->getDeclName() ||
      !inSameScope(Old, New))
    return;
  auto Hosts = HostsOf.lookup(Old->getCanonicalDecl());
  for (Decl *Redeclaration : Old->redecls())
    if (auto *Host = dyn_cast<CXXRecordDecl>(Redeclaration->getLexicalDeclContext()))
      Hosts.push_back(Host);
  for (CXXRecordDecl *Host : Hosts)
    FriendDecl::Create(S.Context, Host, {}, New, {});
  HostsOf[New->getCanonicalDecl()] = std::move(Hosts);

  forEachFriend([&](CXXRecordDecl *Host, FriendDecl *Friend) {
    const TypeSourceInfo *Type = Friend->getFriendType();
    auto *Written = Type ? Type->getType()->getAsNonAliasTemplateSpecializationType() : nullptr;
    if (!Written || !declaresSameEntity(Written->getTemplateName().getAsTemplateDecl(), Old))
      return;
    const SourceLocation Loc = Friend->getLocation();
    TemplateArgumentListInfo Arguments(Loc, Loc);
    for (const TemplateArgument &Argument : Written->template_arguments())
      Arguments.addArgument(S.getTrivialTemplateArgumentLoc(Argument, {}, Loc));
    Sema::SFINAETrap Quiet(S); // The new template may have other parameters.
    const QualType Same = S.CheckTemplateIdType(ElaboratedTypeKeyword::None, TemplateName(New), Loc,
                                                Arguments, nullptr, false);
    if (!Same.isNull())
      befriend(Host, Same);
  });
}

void Friendships::passOnFunction(const NamedDecl *Old, NamedDecl *New) {
  forEachFriend([&](CXXRecordDecl *Host, FriendDecl *Friend) {
    if (declaresSameEntity(Friend->getFriendDecl(), Old))
      FriendDecl::Create(S.Context, Host, {}, New, {});
  });
}

} // namespace livecxx
