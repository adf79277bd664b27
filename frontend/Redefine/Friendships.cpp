#include "Redefine/Friendships.h"

#include "clang/AST/DeclFriend.h"

using namespace clang;

namespace livecxx {

CXXRecordDecl *declareAfresh(const CXXRecordDecl *Old) {
  auto *Scope = const_cast<DeclContext *>(Old->getDeclContext());
  auto *Fresh = CXXRecordDecl::Create(Old->getASTContext(), Old->getTagKind(), Scope,
                                      Old->getBeginLoc(), Old->getLocation(), Old->getIdentifier());
  Fresh->setAccess(Old->getAccess());
  Scope->addDecl(Fresh);
  return Fresh;
}

bool Friendships::isBefriended(const NamedDecl *D) const {
  if (!D->getAsFunction() || isSpecialisation(D))
    return false;
  // A friend in a template is tied to no declaration until the template is instantiated.
  auto NamesIt = [&](const FriendDecl *Friend) {
    return Friend->getFriendDecl() && Friend->getFriendDecl()->getDeclName() == D->getDeclName();
  };
  return llvm::any_of(Definitions.entities(), [&](const Entity &E) {
    auto *Template = dyn_cast_or_null<ClassTemplateDecl>(E.Decl);
    auto *Host = dyn_cast_or_null<CXXRecordDecl>(Template ? Template->getTemplatedDecl() : E.Decl);
    return E.Live && Host && Host->hasDefinition() && llvm::any_of(Host->friends(), NamesIt);
  });
}

void Friendships::passOn(const CXXRecordDecl *Old) {
  ASTContext &Context = Old->getASTContext();
  auto NamesIt = [&](const FriendDecl *Friend) {
    const TypeSourceInfo *Type = Friend->getFriendType();
    return Type && declaresSameEntity(Type->getType()->getAsTagDecl(), Old);
  };
  CXXRecordDecl *Fresh = nullptr;
  for (const Entity &E : Definitions.entities()) {
    auto *Host = dyn_cast_or_null<CXXRecordDecl>(E.Decl);
    if (!E.Live || !Host || !Host->hasDefinition() || llvm::none_of(Host->friends(), NamesIt))
      continue;
    Fresh = Fresh ? Fresh : declareAfresh(Old);
    TypeSourceInfo *Type = Context.getTrivialTypeSourceInfo(Context.getCanonicalTagType(Fresh));
    FriendDecl::Create(Context, Host->getDefinition(), {}, Type, {});
  }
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
    FriendDecl::Create(New->getASTContext(), Host, {}, New, {});
  HostsOf[New->getCanonicalDecl()] = std::move(Hosts);
}

} // namespace livecxx
