// The part of Redefinitions that builds variables' objects, and destroys them or takes them back.

#include "Redefinitions.h"

#include "Diagnostics.h"
#include "Frontend.h"
#include "Generations.h"
#include "Internals.h"
#include "Likeness.h"
#include "Scheduler.h"
#include "Uses.h"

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

} // namespace

void Redefinitions::construct(Cell &C, VarDecl *V, const VarDecl *Replaces) {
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
      reportError(F.sema(), Use->getExprLoc(),
                  "this defines a new '" + V->getName() +
                      "', which has no value yet; to change the " + "one that exists, write '" +
                      assignmentFor(V) + "'");

  if (!V->isInvalidDecl())
    Lent.record(V);
  V->dropAttr<InitPriorityAttr>();
  V->addAttr(InitPriorityAttr::CreateImplicit(V->getASTContext(), FirstPriority + C.Events.size()));
  C.Events.push_back(std::move(Built));
  if (Decomposition)
    for (BindingDecl *Binding : Decomposition->flat_bindings())
      if (VarDecl *Holder = Binding->getHoldingVar()) {
        renew(Holder);
        construct(C, Holder, nullptr);
      }
}

/// An inline static member is built where its class stands.
void Redefinitions::constructMembers(Cell &C, Decl *D) {
  auto *Class = dyn_cast<CXXRecordDecl>(D);
  if (!Class || Class->isTemplated() || !Class->isThisDeclarationADefinition())
    return;
  for (Decl *Member : Class->decls()) {
    if (auto *V = dyn_cast<VarDecl>(Member); V && !V->isInvalidDecl() && !isConstant(V))
      construct(C, V, nullptr);
    constructMembers(C, Member);
  }
}

/// The variable of `E` has moved out of `Old`. What points into that object cannot follow.
void Redefinitions::releaseObject(Cell &C, Entity &E, VarDecl *Old) {
  if (!Old->getType().isDestructedType())
    return;
  Entity &Remnant = Definitions.addRemnant(Old);
  for (Entity *Used : E.Uses)
    Catalog::addUse(Remnant, *Used);
  C.Retired.push_back(&Remnant);
  Lingering.push_back(&Remnant);
  MayBeUnused = true;
}

void Redefinitions::adoptStatement(Cell &C, Stmt *Statement) {
  pinUses(Definitions, Statement);
  if (!F.sema().getDiagnostics().hasErrorOccurred() && Lent.record(Statement))
    destroyUnused(C);
}

/// The definitions that use `E`, and the objects that may point into it.
llvm::SmallSetVector<Entity *, 4> Redefinitions::usersOf(const Entity &E) const {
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

bool Redefinitions::isUsed(const Entity &E, llvm::SmallPtrSetImpl<const Entity *> &Seen) const {
  return E.Live || E.Pinned ||
         (Seen.insert(&E).second &&
          llvm::any_of(usersOf(E), [&](const Entity *User) { return isUsed(*User, Seen); }));
}

void Redefinitions::destroyUnused(Cell &C) {
  // As at the end of a program, the last to be made is the first to go.
  const SourceManager &SM = F.sema().getSourceManager();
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

void Redefinitions::retract(const Cell &C, unsigned Position) {
  for (const Event &Missed : llvm::reverse(ArrayRef(C.Events).drop_front(Position))) {
    if (Missed.What == Event::Run) {
      Lent.retract(Missed.Subject->getBody());
      if (Item *I = Definitions.itemOf(Missed.Subject))
        I->Superseded = true;
    } else if (Missed.What == Event::Destroy) {
      llvm::append_range(Lingering, Missed.Displaced);
    }
    if (Missed.What != Event::Construct)
      continue;
    F.scheduler().abandon(Missed);
    llvm::erase_if(Lingering, [&](Entity *E) { return E->Decl == Missed.Replaces; });
    // What a class or an `extern` declares keeps its name, and is only left undefined.
    if (Item *I = Definitions.itemOf(Missed.Subject); I && Missed.Subject->isFirstDecl()) {
      I->Superseded = true;
      forEachDeclared(Missed.Subject, [&](NamedDecl *D) {
        hide(D);
        Spent.insert(D->getDeclName());
        // With nothing to give way to, it stays live, so that its users follow the next one.
        if (!Missed.Displaced.empty())
          Definitions.entityOf(D)->Live = false;
      });
      if (Missed.Replaces && Definitions.itemOf(Missed.Replaces))
        restore(*Definitions.entityOf(Missed.Subject), const_cast<VarDecl *>(Missed.Replaces));
      for (Entity *E : Missed.Displaced)
        restore(*E, E->Decl);
    }
  }
}

void Redefinitions::restore(Entity &E, NamedDecl *D) {
  E.Live = true;
  llvm::erase(Lingering, &E);
  Definitions.redeclare(E, D);
  if (auto *V = dyn_cast<VarDecl>(D); V && !F.scheduler().isBuilt(V))
    return;
  internals::exchangeLookupKinds(D, LookupKinds.lookup(D));
  if (Item *I = Definitions.itemOf(D))
    I->Superseded = false;
}

} // namespace livecxx
