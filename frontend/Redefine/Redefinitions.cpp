#include "Redefine/Redefinitions.h"

#include "Basic/AbiTags.h"
#include "Basic/Internals.h"
#include "Redefine/DeclCompatibility.h"
#include "Redefine/FreshDeclarations.h"
#include "Redefine/ObjectLifetime.h"
#include "Redefine/Specialisations.h"
#include "Redefine/StructAliases.h"
#include "Redefine/Uses.h"

using namespace clang;

namespace livecxx {
namespace {

bool isMember(const Decl *D) { return D->getDeclContext()->getRedeclContext()->isRecord(); }

bool isWrittenInClass(const Decl *D) { return D->getLexicalDeclContext()->isRecord(); }

bool isWithin(const Decl *D, const NamedDecl *Class) {
  if (auto *Template = dyn_cast<ClassTemplateDecl>(Class))
    Class = Template->getTemplatedDecl();
  return cast<DeclContext>(Class)->Encloses(D->getDeclContext());
}

bool canUndefine(const NamedDecl *D, bool Qualified, const Friendships &Friends) {
  if (!isDefinition(D) || !(isa<VarDecl>(D) || D->getAsFunction()))
    return false;
  auto Stands = [&](const Decl *Other) { return Other != D && !isHidden(Other); };
  const bool IsDeclaredElsewhere = isWrittenInClass(D) || llvm::any_of(D->redecls(), Stands);
  if (isFollowable(D))
    return isMember(D) || Qualified || IsDeclaredElsewhere;
  return isMember(D) || (IsDeclaredElsewhere && Friends.isBefriended(D));
}

bool hasCode(const FunctionDecl *F) {
  return !F->isTemplated() && isDefinition(F) && !F->isDeleted() && !F->isConsteval() &&
         !F->isMultiVersion() && !isa<CXXDeductionGuideDecl>(F);
}

/// Whether `D` would take the symbol of a library's namesake. The old `char *malloc();` of C is
/// meant to.
bool hasPlainSymbol(const NamedDecl *D) {
  auto *Function = dyn_cast<FunctionDecl>(D);
  return Function ? !D->getLangOpts().CPlusPlus && (Function->hasPrototype() || isDefinition(D))
                  : isa<VarDecl>(D);
}

void undefine(FunctionDecl *Function) {
  Function->setBody(nullptr);
  Function->setDefaulted(false);
  Function->setExplicitlyDefaulted(false);
  Function->setDeletedAsWritten(false);
}

} // namespace

void Redefinitions::withdraw(Cell &C, NamedDecl *D, Upcoming Next) {
  if (const Entity *E = Definitions.entityOf(D); E && !E->Live && isHidden(D))
    return; // Another fixup has retired it.
  if (Entity *E = Definitions.entityOf(D); E && E->Live && isLocalToAnotherFile(C, *E))
    return retireQuietly(C, *E);
  if (canUndefine(D, Next.IsQualified, Friends)) {
    Undefined[D->getCanonicalDecl()] = D;
    if (Item *I = Definitions.itemOf(D))
      I->Superseded = true;
    Listener.definitionWithdrawn(D);
    if (FunctionDecl *Function = D->getAsFunction()) {
      if (isWrittenInClass(Function))
        Overridden[D] = Function->getBody();
      Objects.releaseStatics(D);
      return undefine(Function);
    }
    undefineVariable(cast<VarDecl>(D));
  } else if (auto *Enum = dyn_cast<EnumDecl>(D); Enum && isMember(D)) {
    undefineEnum(C, Enum);
  } else if (Entity *E = Definitions.entityOf(D); E && E->Live && !isMember(D)) {
    const StructAliases Aliases(S, Definitions, *E);
    retire(C, *E);
    Aliases.renew([&](Entity &Alias) { remove(C, Alias); });
    if (auto *Class = dyn_cast<CXXRecordDecl>(E->Decl);
        Class && Next.DefinesClass && !isSpecialisation(Class))
      Friends.passOn(Class);
    if (auto *Enumerator = dyn_cast<EnumConstantDecl>(D); Enumerator && S.getLangOpts().CPlusPlus)
      keepQualifiedName(Enumerator);
  } else if (auto *Class = dyn_cast<CXXRecordDecl>(D); Class && E && E->Live && !D->isTemplated()) {
    // Its class may hold a pointer to it, so that is stale now.
    if (Entity *Outer = Definitions.entityOf(outermostClassOf(D)))
      Catalog::addUse(*Outer, *E);
    retire(C, *E);
    declareAfresh(Class); // It can only be defined outside its class if that declares it.
  }
}

void Redefinitions::undefineVariable(VarDecl *V) {
  if (isFollowable(V))
    FollowableTypes[V] = V->getType();
  V->demoteThisDefinitionToDeclaration();
  V->setInit(nullptr);
  // A bound that came from the initialiser goes with it.
  if (QualType Declared = V->getFirstDecl()->getTypeSourceInfo()->getType();
      Declared->isIncompleteArrayType())
    for (VarDecl *Redeclaration : V->redecls())
      Redeclaration->setType(Declared);
}

/// A member enum stays the same type, since its class does. Only its enumerators are replaced.
void Redefinitions::undefineEnum(Cell &C, EnumDecl *Enum) {
  if (!(Enum = Enum->getDefinition()))
    return;
  if (isWrittenInClass(Enum))
    Incomplete.insert(outermostClassOf(Enum)->getCanonicalDecl());
  Entity *E = Definitions.entityOf(Enum);
  if (!E)
    E = &enterLate(Enum);
  retire(C, *E);
  for (Decl *Redeclaration : Enum->redecls())
    internals::exchangeLookupKinds(Redeclaration, LookupKinds.lookup(Redeclaration));
  for (EnumConstantDecl *Enumerator : Enum->enumerators())
    hide(Enumerator);
  Enum->setCompleteDefinition(false);
}

void Redefinitions::remove(Cell &C, Entity &E) {
  if (E.Live)
    retire(C, E);
}

void Redefinitions::redeclareAfresh(Cell &C, NamedDecl *D) {
  Entity *E = Definitions.entityOf(D);
  retire(C, E && E->Live ? *E : enterLate(D));
  if (isMember(D))
    Incomplete.insert(outermostClassOf(D)->getCanonicalDecl());
  Friends.passOnFunction(D, declareUndeduced(D));
  if (D->getDeclContext()->isDependentContext()) {
    D->getDeclContext()->removeDecl(D); // Or each new instance of the class would have both.
    Templates.forgetInstances(C, cast<ClassTemplateDecl>(outermostClassOf(D)));
  }
}

void Redefinitions::suspendPattern(FunctionDecl *Pattern) {
  Suspended.emplace_back(Pattern, Pattern->getBody());
  Pattern->setBody(nullptr);
}

void Redefinitions::resumePatterns(const Item &I) {
  for (auto [Pattern, Body] : std::exchange(Suspended, {})) {
    Pattern->setBody(Body);
    Incomplete.insert(
        cast<CXXRecordDecl>(Pattern->getLexicalDeclContext())->getDescribedClassTemplate());
    for (Decl *D : I.Decls)
      if (auto *Function = dyn_cast<FunctionDecl>(D))
        llvm::for_each(Function->redecls(), internals::detachFromPattern);
  }
}

void Redefinitions::retire(Cell &C, Entity &E) {
  LIVECXX_ASSERT(E.Live && E.Decl, "only a live declaration can be retired");
  NamedDecl *D = E.Decl;
  E.Live = false;
  C.Retired.push_back(&E);
  bool WasDefined = Undefined.erase(D->getCanonicalDecl());
  if (!isSpecialisation(D) && (WasDefined || llvm::any_of(D->redecls(), isDefinition)))
    MangledNames.insert(D->getDeclName());
  hide(D);
  for (Decl *Redeclaration : D->redecls()) {
    // In a fork each write copies a page, and a function may have hundreds of old definitions.
    if (Item *I = Definitions.itemOf(Redeclaration); I && !I->Superseded)
      I->Superseded = true;
    if (isa<EnumDecl>(D))
      forEachDeclared(Redeclaration, [&](NamedDecl *Enumerator) {
        if (Entity *Part = Definitions.entityOf(Enumerator); Part && Part->Live)
          retire(C, *Part);
      });
  }
  if (isa<TagDecl, ClassTemplateDecl>(D))
    retireParts(C, E);
  if (isSpecialisation(D))
    Templates.forget(C, D);
  Objects.retire(E);
}

/// A class goes with its members, wherever they are defined, and with `typedef struct S S;`.
void Redefinitions::retireParts(Cell &C, Entity &Class) {
  for (Entity *User : llvm::to_vector(Class.Users)) {
    if (!User->Live)
      continue;
    if (isa<TypedefDecl>(User->Decl) && User->Decl->getDeclName() == Class.Decl->getDeclName()) {
      retire(C, *User);
    } else if (isWithin(User->Decl, Class.Decl)) {
      User->Live = false;
      Catalog::addUse(Class, *User);
      if (Item *I = Definitions.itemOf(User->Decl))
        I->Superseded = true;
    }
  }
}

void Redefinitions::hide(NamedDecl *D) {
  if (IdentifierInfo *Name = D->getIdentifier())
    internals::forgetCDeclarations(D->getASTContext(), Name);
  for (Decl *Redeclaration : D->redecls())
    if (!isHidden(Redeclaration))
      LookupKinds[Redeclaration] = internals::exchangeLookupKinds(Redeclaration, 0);
  if (auto *Using = dyn_cast<BaseUsingDecl>(D))
    for (UsingShadowDecl *Shadow : Using->shadows())
      hide(Shadow);
}

void Redefinitions::adopt(Cell &C, const Item &I, ArrayRef<Entity *> Macros) {
  resumePatterns(I);
  SmallVector<std::pair<Entity *, NamedDecl *>> Entered;
  for (Decl *Written : I.Decls)
    forEachDeclared(Written, [&](NamedDecl *D) { Entered.emplace_back(&enter(C, D), D); });
  for (auto [E, D] : Entered) {
    if (D->isInvalidDecl())
      continue;
    Objects.constructMembers(C, D);
    if (!isHelper(D))
      recordUses(Definitions, *E, D);
    for (Entity *Macro : Macros)
      Catalog::addUse(*E, *Macro);
    if (auto *Function = dyn_cast<FunctionDecl>(D); Function && hasCode(Function))
      C.Functions.push_back(Function);
    forEachFunctionIn(D, [&](NamedDecl *Member) {
      if (auto *Inner = dyn_cast<FunctionDecl>(Member); Inner && hasCode(Inner))
        C.Members.push_back(Inner);
    });
  }
}

Entity &Redefinitions::enter(Cell &C, NamedDecl *D) {
  if (D->isInvalidDecl())
    return Definitions.addInvalid(D);
  if (NamedDecl *Old = isDefinition(D) ? Undefined.lookup(D->getCanonicalDecl()) : nullptr)
    return redefine(C, Old, D);
  auto *Variable = dyn_cast<VarDecl>(D);
  if (Entity *Known = Definitions.entityOf(D); Known && Known->Live) {
    Definitions.redeclare(*Known, D);
    Objects.construct(C, Variable);
    return *Known;
  }

  // C++ lets some declarations stand beside an earlier one that the user means to replace.
  for (Entity *Namesake : Definitions.named(D->getDeclName()))
    if (Namesake->Cell != Definitions.cell() && supersedes(D, Namesake->Decl))
      retire(C, *Namesake);
  keepApart(C, D);
  auto Predecessor = llvm::find_if(C.Retired, [&](Entity *E) {
    return E->Decl && isFollowable(E->Decl) && isFollowable(D) && canStandFor(D, E->Decl);
  });
  if (Predecessor != C.Retired.end()) {
    Entity &E = **Predecessor;
    C.Retired.erase(Predecessor);
    succeed(C, E, D);
    return E;
  }

  if (auto *Partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(D))
    Templates.forgetMatches(C, Partial);
  else if (isa<DecompositionDecl>(D) || MangledNames.contains(D->getDeclName()) ||
           (hasPlainSymbol(D) && LibrarySymbols.contains(D->getDeclName())) ||
           llvm::any_of(C.Retired, [&](Entity *E) { return returnsAnotherType(D, E->Decl); }))
    Tags.renew(D);
  if (auto *Template = dyn_cast<ClassTemplateDecl>(D))
    for (Entity *Old : C.Retired)
      Friends.passOn(Old->Decl, Template);
  // A constraint that was not satisfied before may be now.
  if (!Variable)
    internals::forgetSatisfactions(S);
  Entity &E = Definitions.addEntity(D);
  E.Live = !isa<DecompositionDecl>(D); // Its bindings keep it alive.
  Objects.construct(C, Variable);
  return E;
}

/// Gives an entity to something that is written in its class, and finds what has used it so far.
Entity &Redefinitions::enterLate(NamedDecl *Member) {
  Entity &E = Definitions.addEntity(Member);
  if (Entity *Class = Definitions.entityOf(cast<Decl>(Member->getLexicalDeclContext())))
    for (Entity *User : llvm::to_vector(Class->Users))
      if (User->Live)
        recordUses(Definitions, *User, User->Decl);
  return E;
}

/// `New` defines again what `Old` did, as a redeclaration of it.
Entity &Redefinitions::redefine(Cell &C, NamedDecl *Old, NamedDecl *New) {
  Undefined.erase(New->getCanonicalDecl());
  Entity *E = Definitions.entityOf(New);
  auto *Variable = dyn_cast<VarDecl>(New);
  const QualType OldType = FollowableTypes.lookup(Old);
  // Calls of a constexpr function follow, but what was computed from it at compile time cannot.
  bool Follows = Variable ? isFollowable(New) && !OldType.isNull() &&
                                S.Context.hasSameType(OldType, Variable->getType())
                          : !Old->getAsFunction()->isConstexpr();
  if (!E && !Follows && !Variable)
    E = &enterLate(Old);
  if (E && !Follows) {
    E->Live = false;
    C.Retired.push_back(std::exchange(E, nullptr));
  }
  if (!E)
    E = &Definitions.addEntity(New);
  Definitions.redeclare(*E, New);

  if (New->isTemplated()) {
    Templates.instantiateAgain(C, New);
  } else if (!Variable) {
    C.Successions.push_back({cast<FunctionDecl>(Old), cast<FunctionDecl>(New)});
  } else if (Follows && Variable->getTLSKind()) {
    C.Successions.push_back({cast<VarDecl>(Old), Variable});
    Objects.construct(C, Variable);
  } else {
    Tags.renew(New);
    Objects.construct(C, Variable, Follows ? cast<VarDecl>(Old) : nullptr);
  }
  Catalog::clearUses(*E);
  return *E;
}

/// `New` takes the place of the hidden declarations of `E`.
void Redefinitions::succeed(Cell &C, Entity &E, NamedDecl *New) {
  LIVECXX_ASSERT(E.Decl->getKind() == New->getKind(), "a successor is of another kind");
  auto *Old = cast<DeclaratorDecl>(E.Decl);
  E.Live = true;
  Objects.revive(E, Old);

  if (auto *Function = dyn_cast<FunctionDecl>(New)) {
    // A template that saw the old function finds the new one too, by its arguments. As one
    // function's declarations, they are not ambiguous.
    Listener.definitionWithdrawn(Old);
    for (const ParmVarDecl *Parameter : changedDefaults(cast<FunctionDecl>(Old), Function))
      C.Retired.push_back(&Definitions.retireInstance(Parameter));
    FunctionDecl *Definition = cast<FunctionDecl>(Old)->getDefinition();
    Function->setPreviousDeclaration(cast<FunctionDecl>(Old));
    Function->invalidateCachedLinkage(); // Its symbol now goes by the first of them.
    if (auto *Label = Old->getAttr<AsmLabelAttr>(); Label && Label->isImplicit())
      Function->addAttr(Label);
    if (Definition && isDefinition(New)) {
      Objects.releaseStatics(Definition);
      undefine(Definition);
    } else if (Item *I = Definitions.itemOf(Definition)) {
      I->Superseded = false;
    }
    if (isDefinition(New))
      C.Successions.push_back({Old, Function});
  } else if (auto *Variable = cast<VarDecl>(New); Variable->getTLSKind()) {
    C.Successions.push_back({Old, Variable});
    Objects.construct(C, Variable);
  } else if (VarDecl *Definition = cast<VarDecl>(Old)->getDefinition()) {
    Tags.renew(New);
    Objects.construct(C, Variable, Definition);
  } else {
    Objects.construct(C, Variable);
  }
  if (isDefinition(New))
    Catalog::clearUses(E);
  Definitions.redeclare(E, New);
}

void Redefinitions::retract(const Cell &C, unsigned Position,
                            llvm::function_ref<bool(const VarDecl *)> IsBuilt) {
  LIVECXX_ASSERT(Position <= C.Events.size(), "the last cell has no such event");
  auto Restore = [&](Entity &E, NamedDecl *D) {
    restore(E, D, !isa<VarDecl>(D) || IsBuilt(cast<VarDecl>(D)));
  };
  for (const Event &Missed : llvm::reverse(ArrayRef(C.Events).drop_front(Position))) {
    // A class whose static member was not built must be defined anew, also from the same tokens.
    if (Missed.Subject->isCXXClassMember() && Missed.Subject->isFirstDecl())
      Incomplete.insert(outermostClassOf(Missed.Subject)->getCanonicalDecl());
    Item *I = Definitions.itemOf(Missed.Subject);
    // What a class or an `extern` declares keeps its name, and is only left undefined.
    if (!I || Missed.What == Event::Restart || !Missed.Subject->isFirstDecl())
      continue;
    I->Superseded = true;
    if (Missed.What == Event::Run)
      continue;
    forEachDeclared(Missed.Subject, [&](NamedDecl *D) {
      hide(D);
      MangledNames.insert(D->getDeclName());
      // With nothing to give way to, it stays live, so that its users follow the next one.
      if (!Missed.Displaced.empty())
        Definitions.entityOf(D)->Live = false;
    });
    if (Missed.Replaces && Definitions.itemOf(Missed.Replaces))
      Restore(*Definitions.entityOf(Missed.Subject), const_cast<VarDecl *>(Missed.Replaces));
    for (Entity *E : Missed.Displaced)
      Restore(*E, E->Decl);
  }
}

void Redefinitions::restore(Entity &E, NamedDecl *D, bool Visible) {
  E.Live = true;
  Objects.revive(E, D);
  Definitions.redeclare(E, D);
  if (!Visible)
    return;
  internals::exchangeLookupKinds(D, LookupKinds.lookup(D));
  if (Item *I = Definitions.itemOf(D))
    I->Superseded = false;
}

} // namespace livecxx
