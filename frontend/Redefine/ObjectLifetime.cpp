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

  if (!V->isInvalidDecl())
    Lent.record(V);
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

void ObjectLifetime::retire(Entity &E) {
  if (auto *Binding = dyn_cast<BindingDecl>(E.Decl))
    Lingering.push_back(Definitions.entityOf(Binding->getDecomposedDecl()));
  else if (isa<VarDecl>(E.Decl))
    Lingering.push_back(&E);
}

void ObjectLifetime::release(Cell &C, Entity &E, VarDecl *Old) {
  if (!Old->getType().isDestructedType())
    return;
  Entity &Remnant = Definitions.addRemnant(Old);
  for (Entity *Used : E.Uses)
    Catalog::addUse(Remnant, *Used);
  C.Retired.push_back(&Remnant);
  Lingering.push_back(&Remnant);
}

void ObjectLifetime::noteStatement(Cell &C, Stmt *Statement) {
  pinUses(Definitions, Statement);
  if (!S.getDiagnostics().hasErrorOccurred() && Lent.record(Statement))
    destroyUnused(C);
}

llvm::SmallSetVector<Entity *, 4> ObjectLifetime::usersOf(const Entity &E) const {
  auto ObjectOf = [&](const Entity *Of) {
    const auto *V = dyn_cast_or_null<VarDecl>(Of->Decl);
    return V && Definitions.entityOf(V) == Of ? objectOf(V) : V;
  };
  llvm::SmallSetVector<Entity *, 4> Users = E.Users;
  for (const VarDecl *Holder : Lent.holdersOf(ObjectOf(&E))) {
    auto IsIt = [&](Entity *Candidate) { return Candidate && ObjectOf(Candidate) == Holder; };
    if (Entity *Named = Definitions.entityOf(Holder); IsIt(Named))
      Users.insert(Named);
    else if (Entity *Class = !Named && Holder->isStaticDataMember()
                                 ? Definitions.entityOf(cast<Decl>(Holder->getDeclContext()))
                                 : nullptr)
      Users.insert(Class);
    else if (auto Remnant = llvm::find_if(Lingering, IsIt); Remnant != Lingering.end())
      Users.insert(*Remnant);
  }
  return Users;
}

bool ObjectLifetime::isUsed(const Entity &E, llvm::SmallPtrSetImpl<const Entity *> &Seen) const {
  return E.Live || E.Pinned ||
         (Seen.insert(&E).second &&
          llvm::any_of(usersOf(E), [&](const Entity *User) { return isUsed(*User, Seen); }));
}

void ObjectLifetime::destroyUnused(Cell &C) {
  // As at the end of a program, the last to be made is the first to go.
  const SourceManager &SM = S.getSourceManager();
  llvm::stable_sort(Lingering, [&](Entity *A, Entity *B) {
    return SM.getFileLoc(A->Decl->getLocation()) < SM.getFileLoc(B->Decl->getLocation());
  });
  std::vector<Entity *> Kept;
  for (Entity *E : llvm::reverse(Lingering)) {
    llvm::SmallPtrSet<const Entity *, 8> Seen;
    auto *V = cast<VarDecl>(E->Decl);
    if (isUsed(*E, Seen))
      Kept.push_back(E);
    else if (!V->getTLSKind())
      C.Events.push_back({Event::Destroy, V, nullptr, {E}});
  }
  Lingering.assign(Kept.rbegin(), Kept.rend());
}

void ObjectLifetime::retract(const Event &Missed) {
  if (Missed.What == Event::Run)
    Lent.retract(Missed.Subject->getBody());
  else if (Missed.What == Event::Destroy)
    llvm::append_range(Lingering, Missed.Displaced);
  else
    llvm::erase_if(Lingering, [&](Entity *E) { return E->Decl == Missed.Replaces; });
}

} // namespace livecxx
