#include "Redefine/ObjectLifetime.h"

#include "Basic/AbiTags.h"
#include "Basic/Diagnostics.h"
#include "Redefine/Uses.h"

using namespace clang;

namespace livecxx {
namespace {

/// The first place where the initialiser of `V` reads or writes `V` itself.
const Expr *findSelfUse(const Stmt *S, const VarDecl *V) {
  if (!S || isa<UnaryExprOrTypeTraitExpr>(S))
    return nullptr;
  if (auto *Use = dyn_cast<DeclRefExpr>(S))
    return declaresSameEntity(Use->getDecl(), V) && !Use->isNonOdrUse() ? Use : nullptr;
  if (auto *Unary = dyn_cast<UnaryOperator>(S); Unary && Unary->getOpcode() == UO_AddrOf)
    return nullptr;
  auto *Lambda = dyn_cast<LambdaExpr>(S);
  for (const Stmt *Child : S->children())
    if (const Expr *Use = Lambda && Child == Lambda->getBody() ? nullptr : findSelfUse(Child, V))
      return Use;
  return nullptr;
}

/// The definition of `V` from its name on, if that reads as an assignment of one line; else empty.
std::string asAssignment(const VarDecl *V) {
  ASTContext &Context = V->getASTContext();
  StringRef Text =
      Lexer::getSourceText(CharSourceRange::getTokenRange(V->getLocation(), V->getEndLoc()),
                           Context.getSourceManager(), Context.getLangOpts());
  return V->getInitStyle() == VarDecl::CInit && !Text.contains('\n') ? Text.str() : "";
}

} // namespace

void ObjectLifetime::construct(Cell &C, VarDecl *V, const VarDecl *Replaces) {
  if (!V || V->isTemplated() || !isDefinition(V))
    return;
  Event Built{Event::Construct, V, Replaces};
  SmallVector<DeclarationName> Taken{V->getDeclName()};
  auto *Decomposition = dyn_cast<DecompositionDecl>(V);
  if (Decomposition)
    for (BindingDecl *Binding : Decomposition->bindings())
      Taken.push_back(Binding->getDeclName());
  for (Entity *E : C.Retired)
    if (E->Decl && llvm::is_contained(Taken, E->Decl->getDeclName()) && inSameScope(E->Decl, V))
      Built.Displaced.push_back(E);
  if (Replaces || !Built.Displaced.empty())
    if (const Expr *Use = findSelfUse(V->getInit(), V))
      Log.reportError(S.getDiagnostics(), Use->getExprLoc(),
                      {"initialised_from_itself",
                       {{"name", V->getName().str()}, {"assignment", asAssignment(V)}}});

  if (Replaces && V->getType().isDestructedType())
    Unreleased[Replaces] = nullptr;
  V->dropAttr<InitPriorityAttr>();
  V->addAttr(InitPriorityAttr::CreateImplicit(V->getASTContext(), FirstPriority + C.Events.size()));
  C.Events.push_back(std::move(Built));
  if (Decomposition)
    for (BindingDecl *Binding : Decomposition->flat_bindings())
      if (VarDecl *Holder = Binding->getHoldingVar()) {
        Tags.renew(Holder);
        construct(C, Holder);
      }
}

/// An inline static member is built where its class stands.
void ObjectLifetime::constructMembers(Cell &C, Decl *D) {
  auto *Class = dyn_cast<CXXRecordDecl>(D);
  if (!Class || Class->isTemplated() || !Class->isThisDeclarationADefinition())
    return;
  for (Decl *Member : Class->decls()) {
    if (auto *V = dyn_cast<VarDecl>(Member); V && !V->isInvalidDecl() && !isConstant(V))
      construct(C, V);
    constructMembers(C, Member);
  }
}

void ObjectLifetime::restartStatics(Cell &C, Decl *D) {
  for (VarDecl *V : staticsIn(D)) {
    // One function constructs all of a module's thread-local members, so none can start again
    // alone.
    const bool IsShared = V->getTLSKind() && !V->isStaticLocal() && !V->hasConstantInitialization();
    auto IsItsEvent = [&](const Event &E) { return E.Subject == V; }; // as from one macro's items
    if (!(isConstant(V) && V->hasConstantInitialization()) && !IsShared &&
        llvm::none_of(C.Events, IsItsEvent))
      C.Events.push_back({Event::Restart, V});
  }
}

void ObjectLifetime::retire(Entity &E) {
  if (auto *Binding = dyn_cast<BindingDecl>(E.Decl))
    return retire(*Definitions.entityOf(Binding->getDecomposedDecl()));
  if (isa<NamespaceDecl>(E.Decl))
    return;
  for (Decl *D : E.Decl->redecls()) {
    if (auto *V = dyn_cast<VarDecl>(D); V && isDefinition(V))
      Unreleased[V] = &E;
    if (isDefinition(D))
      for (VarDecl *Static : staticsIn(D))
        Unreleased[Static] = &E;
  }
}

void ObjectLifetime::revive(Entity &E, const Decl *D) {
  Unreleased.remove_if([&](auto &Entry) { return Entry.second == &E || Entry.first == D; });
}

void ObjectLifetime::releaseStatics(Decl *Old) {
  for (VarDecl *Static : staticsIn(Old))
    Unreleased[Static] = nullptr;
}

bool ObjectLifetime::isUsed(const Entity &E, llvm::SmallPtrSetImpl<const Entity *> &Seen) const {
  return E.Live || (Seen.insert(&E).second &&
                    llvm::any_of(E.Users, [&](const Entity *User) { return isUsed(*User, Seen); }));
}

void ObjectLifetime::release(Cell &C) {
  JustReleased.clear();
  Unreleased.remove_if([&](auto &Entry) {
    llvm::SmallPtrSet<const Entity *, 8> Seen;
    if (Entry.second && isUsed(*Entry.second, Seen))
      return false;
    C.Released.push_back(Entry.first);
    JustReleased.insert(Entry);
    return true;
  });
}

void ObjectLifetime::keep(const VarDecl *V) {
  LIVECXX_ASSERT(JustReleased.contains(V), "the newest cell did not release this");
  Unreleased[V] = JustReleased.lookup(V);
}

} // namespace livecxx
