#include "Redefinitions.h"

#include "Diagnostics.h"
#include "Emitter.h"
#include "Frontend.h"
#include "Generations.h"
#include "Internals.h"
#include "Likeness.h"
#include "Names.h"
#include "Specialisations.h"
#include "Uses.h"
#include "Wire.h"

#include "clang/Basic/DiagnosticSema.h"

using namespace clang;
namespace json = llvm::json;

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
  auto Stands = [&](const Decl *Other) { return Other != D && !isRetired(Other); };
  const bool IsDeclaredElsewhere = isWrittenInClass(D) || llvm::any_of(D->redecls(), Stands);
  if (isFollowable(D))
    return isMember(D) || Qualified || IsDeclaredElsewhere;
  return isMember(D) || (IsDeclaredElsewhere && Friends.isBefriended(D));
}

bool hasCode(const FunctionDecl *F) {
  return !F->isTemplated() && isDefinition(F) && !F->isDeleted() && !F->isConsteval() &&
         !F->isMultiVersion() && !isa<CXXDeductionGuideDecl>(F);
}

void undefine(FunctionDecl *Function) {
  Function->setBody(nullptr);
  Function->setDefaulted(false);
  Function->setExplicitlyDefaulted(false);
  Function->setDeletedAsWritten(false);
}

} // namespace

bool pointsAtPrevious(const Report &R, const StoredDiagnostic &Note) {
  if (R.id() == diag::err_tag_definition_of_typedef)
    return true;
  return llvm::is_contained<unsigned>(
      {diag::note_previous_definition, diag::note_previous_declaration, diag::note_previous_use,
       diag::note_previous_builtin_declaration, diag::note_previous_namespace_alias,
       diag::note_previous_attribute, diag::note_template_prev_declaration,
       diag::note_template_param_prev_default_arg,
       diag::note_template_nontype_parm_prev_declaration, diag::note_prev_partial_spec_here,
       diag::note_var_prev_partial_spec_here, diag::note_previous_explicit_instantiation,
       diag::note_using_decl_conflict, diag::note_using_decl, diag::note_extern_c_global_conflict},
      Note.getID());
}

bool isDefinition(const Decl *D) {
  if (auto *Template = dyn_cast<TemplateDecl>(D))
    return !Template->getTemplatedDecl() || isDefinition(Template->getTemplatedDecl());
  if (auto *Function = dyn_cast<FunctionDecl>(D))
    return Function->isThisDeclarationADefinition();
  if (auto *Variable = dyn_cast<VarDecl>(D))
    return Variable->isThisDeclarationADefinition();
  auto *Tag = dyn_cast<TagDecl>(D);
  return !Tag || Tag->isThisDeclarationADefinition();
}

bool isFollowable(const NamedDecl *D) {
  if (D->isTemplated())
    return false;
  if (auto *Function = dyn_cast<FunctionDecl>(D))
    return !Function->isConstexpr() && !Function->isDeleted() &&
           !Function->getDeclaredReturnType()->getContainedAutoType() &&
           !isa<CXXDeductionGuideDecl>(Function) && !Function->isMultiVersion();
  auto *Variable = dyn_cast<VarDecl>(D);
  return Variable && !isa<DecompositionDecl>(D) && !isConstant(Variable);
}

Redefinitions::Redefinitions(Frontend &F) : F(F), Definitions(F.catalog()), Friends(Definitions) {}

void Redefinitions::withdraw(Cell &C, NamedDecl *D, bool Qualified) {
  if (canUndefine(D, Qualified, Friends)) {
    Undefined[D->getCanonicalDecl()] = D;
    if (isFollowable(D))
      WasFollowable.insert(D);
    if (Item *I = Definitions.itemOf(D))
      I->Superseded = true;
    F.emitter().unmarkStored(D);
    if (FunctionDecl *Function = D->getAsFunction()) {
      if (isWrittenInClass(Function))
        Overridden[D] = Function->getBody();
      return undefine(Function);
    }
    cast<VarDecl>(D)->demoteThisDefinitionToDeclaration();
    cast<VarDecl>(D)->setInit(nullptr);
  } else if (Entity *E = Definitions.entityOf(D); E && E->Live && !isMember(D)) {
    retire(C, *E);
  } else if (auto *Class = dyn_cast<CXXRecordDecl>(D); Class && E && E->Live && !D->isTemplated()) {
    // Its class may hold a pointer to it, so that is stale now.
    if (Entity *Outer = Definitions.entityOf(outermostClassOf(D)))
      Catalog::addUse(*Outer, *E);
    retire(C, *E);
    declareAfresh(Class); // It can only be defined outside its class if that declares it.
  }
}

void Redefinitions::retire(Cell &C, Entity &E) {
  NamedDecl *D = E.Decl;
  E.Live = false;
  C.Retired.push_back(&E);
  bool WasDefined = Undefined.erase(D->getCanonicalDecl());
  if (!isSpecialisation(D) && (WasDefined || llvm::any_of(D->redecls(), isDefinition)))
    Spent.insert(D->getDeclName());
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
  if (auto *Class = dyn_cast<CXXRecordDecl>(D);
      Class && !isMember(D) && !isSpecialisation(D) &&
      F.parser().getCurToken().isOneOf(tok::kw_class, tok::kw_struct))
    Friends.passOn(Class);
  if (isSpecialisation(D))
    forgetSpecialisation(F, C, D);
  if (auto *Binding = dyn_cast<BindingDecl>(D))
    Lingering.push_back(Definitions.entityOf(Binding->getDecomposedDecl()));
  else if (isa<VarDecl>(D))
    Lingering.push_back(&E);
  MayBeUnused = true;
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
    forgetCDeclarations(D->getASTContext(), Name);
  for (Decl *Redeclaration : D->redecls())
    if (!isRetired(Redeclaration))
      LookupKinds[Redeclaration] = internals::exchangeLookupKinds(Redeclaration, 0);
  if (auto *Using = dyn_cast<BaseUsingDecl>(D))
    for (UsingShadowDecl *Shadow : Using->shadows())
      hide(Shadow);
}

void Redefinitions::adopt(Cell &C, const Item &I, ArrayRef<Entity *> Macros) {
  SmallVector<std::pair<Entity *, NamedDecl *>> Entered;
  for (Decl *Written : I.Decls)
    forEachDeclared(Written, [&](NamedDecl *D) { Entered.emplace_back(&enter(C, D), D); });
  for (auto [E, D] : Entered) {
    if (D->isInvalidDecl())
      continue;
    constructMembers(C, D);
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
  if (std::exchange(MayBeUnused, false))
    destroyUnused(C);
}

Entity &Redefinitions::enter(Cell &C, NamedDecl *D) {
  if (D->isInvalidDecl())
    return Definitions.addRemnant(D);
  if (NamedDecl *Old = isDefinition(D) ? Undefined.lookup(D->getCanonicalDecl()) : nullptr)
    return redefine(C, Old, D);
  auto *Variable = dyn_cast<VarDecl>(D);
  if (Entity *Known = Definitions.entityOf(D); Known && Known->Live) {
    Definitions.redeclare(*Known, D);
    construct(C, Variable, nullptr);
    return *Known;
  }

  // C++ lets some declarations stand beside an earlier one that the user means to replace.
  for (Entity *Namesake : Definitions.named(D->getDeclName()))
    if (Namesake->Cell != Definitions.cell() && supersedes(D, Namesake->Decl))
      retire(C, *Namesake);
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
    forgetMatches(F, C, Partial);
  else if (isa<DecompositionDecl>(D) || Spent.contains(D->getDeclName()) ||
           (Variable && F.names().isContested(D->getDeclName())) ||
           llvm::any_of(C.Retired, [&](Entity *E) { return returnsAnotherType(D, E->Decl); }))
    renew(D);
  if (auto *Template = dyn_cast<ClassTemplateDecl>(D))
    for (Entity *Old : C.Retired)
      Friends.passOn(Old->Decl, Template);
  // A constraint that was not satisfied before may be now.
  if (!Variable)
    internals::forgetSatisfactions(F.sema());
  Entity &E = Definitions.addEntity(D);
  E.Live = !isa<DecompositionDecl>(D); // Its bindings keep it alive.
  construct(C, Variable, nullptr);
  return E;
}

/// Gives an entity to a function that is written in its class, and finds what has used it so far.
Entity &Redefinitions::enterLate(NamedDecl *Function) {
  Entity &E = Definitions.addEntity(Function);
  if (Entity *Class = Definitions.entityOf(cast<Decl>(Function->getLexicalDeclContext())))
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
  // Calls of a constexpr function follow, but what was computed from it at compile time cannot.
  bool Follows = Variable ? WasFollowable.erase(Old) && isFollowable(New)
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
  MayBeUnused = true;

  if (New->isTemplated()) {
    instantiateAgain(F, C, New);
  } else if (!Variable) {
    C.Successions.push_back({cast<FunctionDecl>(Old), cast<FunctionDecl>(New)});
  } else if (Follows && Variable->getTLSKind()) {
    C.Successions.push_back({cast<VarDecl>(Old), Variable});
    construct(C, Variable, nullptr);
  } else {
    renew(New);
    construct(C, Variable, Follows ? cast<VarDecl>(Old) : nullptr);
    if (Follows)
      releaseObject(C, *E, cast<VarDecl>(Old));
  }
  Catalog::clearUses(*E);
  return *E;
}

/// `New` takes the place of the hidden declarations of `E`.
void Redefinitions::succeed(Cell &C, Entity &E, NamedDecl *New) {
  auto *Old = cast<DeclaratorDecl>(E.Decl);
  E.Live = true;
  llvm::erase(Lingering, &E);

  if (auto *Function = dyn_cast<FunctionDecl>(New)) {
    // A template that saw the old function finds the new one too, by its arguments. As one
    // function's declarations, they are not ambiguous.
    F.emitter().unmarkStored(Old);
    for (const ParmVarDecl *Parameter : changedDefaults(cast<FunctionDecl>(Old), Function))
      C.Retired.push_back(&Definitions.retireInstance(Parameter));
    FunctionDecl *Definition = cast<FunctionDecl>(Old)->getDefinition();
    Function->setPreviousDeclaration(cast<FunctionDecl>(Old));
    Function->invalidateCachedLinkage(); // Its symbol now goes by the first of them.
    if (Definition && isDefinition(New))
      undefine(Definition);
    else if (Item *I = Definitions.itemOf(Definition))
      I->Superseded = false;
    if (isDefinition(New))
      C.Successions.push_back({Old, Function});
  } else if (auto *Variable = cast<VarDecl>(New); Variable->getTLSKind()) {
    C.Successions.push_back({Old, Variable});
    construct(C, Variable, nullptr);
  } else if (VarDecl *Definition = cast<VarDecl>(Old)->getDefinition()) {
    renew(New);
    construct(C, Variable, Definition);
    releaseObject(C, E, Definition);
  } else {
    construct(C, Variable, nullptr);
  }
  if (isDefinition(New))
    Catalog::clearUses(E);
  Definitions.redeclare(E, New);
}

json::Array Redefinitions::describeStale(const Cell &C) const {
  json::Array Stale;
  for (Entity *Old : C.Retired) {
    json::Array Users;
    for (Entity *User : usersOf(*Old))
      if (User->Live && User->Cell != Definitions.cell() && User->Decl->getDeclName() &&
          !isRetired(User->Decl))
        Users.push_back(json::Object{{"name", jsonText(User->name())},
                                     {"cell", Definitions.cellName(User->Cell).str()}});
    if (!Users.empty() && !Old->Live)
      Stale.push_back(json::Object{{"name", jsonText(Old->name())}, {"users", std::move(Users)}});
  }
  return Stale;
}

} // namespace livecxx
