#include "Basic/Catalog.h"

#include "clang/AST/DeclFriend.h"

using namespace clang;

namespace livecxx {

std::string Entity::name() const {
  if (!Decl)
    return MacroName->getName().str();
  if (isa<ParmVarDecl>(Decl))
    return "default argument of " + cast<NamedDecl>(Decl->getDeclContext())->getNameAsString();
  PrintingPolicy Policy = Decl->getASTContext().getPrintingPolicy();
  Policy.SuppressUnwrittenScope = true;
  std::string Name;
  llvm::raw_string_ostream Out(Name);
  Decl->getNameForDiagnostic(Out, Policy, /*Qualified=*/true);
  return Name;
}

void Catalog::beginCell(StringRef Name, StringRef OriginId, SourceLocation Start) {
  CellOrigins.emplace_back(OriginId);
  CellNames.emplace_back(Name);
  CellStarts.push_back(Start);
}

bool Catalog::isEarlier(SourceLocation Loc) const {
  LIVECXX_ASSERT(!CellStarts.empty(), "no cell has begun");
  // Locations grow with each cell, and their top bit only marks those in macros.
  return Loc.getRawEncoding() << 1 < CellStarts.back().getRawEncoding() << 1;
}

Item &Catalog::addItem(Item I, std::optional<size_t> Head) {
  Item &Added = Items.emplace_back(std::move(I));
  Added.Cell = Added.LastSeen = cell();
  if (Head)
    ByHead[*Head].push_back(&Added);
  for (Decl *D : Added.Decls)
    forEachDeclared(D, [&](NamedDecl *Named) { ItemOf[Named] = &Added; });
  return Added;
}

ArrayRef<Item *> Catalog::itemsHeaded(size_t Head) {
  auto Found = ByHead.find(Head);
  if (Found == ByHead.end())
    return {};
  llvm::erase_if(Found->second, [](Item *I) {
    return I->Superseded && (!I->ReusesTypeOnly || isHidden(I->Decls.front()));
  });
  return Found->second;
}

/// Indexes `D` for `declarationAt`. Most of Clang's notes point at its name, but those about
/// default arguments and template parameters point at these.
void Catalog::locate(NamedDecl *D) {
  auto Add = [&](SourceLocation Loc) { DeclAt[Loc] = D; };
  auto AddParameter = [&](NamedDecl *Parameter) { Add(Parameter->getLocation()); };
  Add(D->getLocation());
  if (auto *Template = dyn_cast<TemplateDecl>(D)) {
    TemplateParameterList *Parameters = Template->getTemplateParameters();
    Add(Parameters->getTemplateLoc());
    if (NamedDecl *Pattern = Template->getTemplatedDecl())
      Add(Pattern->getLocation());
    if (const Expr *Clause = Parameters->getRequiresClause())
      Add(Clause->getBeginLoc());
    for (NamedDecl *Parameter : *Parameters) {
      AddParameter(Parameter);
      Add(Parameter->getBeginLoc());
      if (auto *Type = dyn_cast<TemplateTypeParmDecl>(Parameter);
          Type && Type->hasDefaultArgument())
        Add(Type->getDefaultArgumentLoc());
      if (auto *Value = dyn_cast<NonTypeTemplateParmDecl>(Parameter);
          Value && Value->hasDefaultArgument())
        Add(Value->getDefaultArgumentLoc());
    }
  }
  if (FunctionDecl *F = D->getAsFunction())
    llvm::for_each(F->parameters(), AddParameter);
  forEachFunctionIn(D, [&](NamedDecl *Function) {
    if (Function->getAsFunction()->doesThisDeclarationHaveABody())
      DeclAt[Function->getLocation()] = Function;
  });
  locateInClass(D);
}

/// Indexes what else a definition outside the class `D` may conflict with.
void Catalog::locateInClass(Decl *D) {
  auto *Template = dyn_cast<ClassTemplateDecl>(D);
  auto *Class = Template ? Template->getTemplatedDecl() : dyn_cast<CXXRecordDecl>(D);
  if (!Class || !Class->isThisDeclarationADefinition())
    return;
  for (Decl *Member : Class->decls()) {
    auto *Friend = dyn_cast<FriendDecl>(Member);
    auto *Named = Friend ? Friend->getFriendDecl() : dyn_cast<NamedDecl>(Member);
    if (Named && isa<FunctionDecl, EnumDecl>(Named) && (Friend || isa<EnumDecl>(Named)) &&
        isDefinition(Named))
      DeclAt[Named->getLocation()] = Named;
    locateInClass(Member);
  }
}

std::string Catalog::nameStatement() { return (StatementPrefix + Twine(++Statements)).str(); }

Entity &Catalog::addEntity(NamedDecl *D) {
  Entity &E = Entities.emplace_back();
  redeclare(E, D);
  return E;
}

Entity &Catalog::addInvalid(NamedDecl *D) {
  Entity &E = Entities.emplace_back();
  E.Decl = D;
  E.Live = false;
  return E;
}

Entity &Catalog::instanceOf(const NamedDecl *D) {
  Entity *&E = ByDecl[D->getCanonicalDecl()];
  if (!E) {
    E = &Instances.emplace_back();
    E->Decl = const_cast<NamedDecl *>(D);
  }
  return *E;
}

Entity &Catalog::retireInstance(const NamedDecl *D) {
  Entity &E = instanceOf(D);
  E.Live = false;
  ByDecl.erase(D->getCanonicalDecl());
  return E;
}

Entity &Catalog::addMacro(const IdentifierInfo *Name, const MacroInfo *Macro) {
  Entity &E = Entities.emplace_back();
  E.MacroName = Name;
  E.Macro = Macro;
  E.Cell = cell();
  Macros[Name] = &E;
  return E;
}

void Catalog::redeclare(Entity &E, NamedDecl *D) {
  E.Decl = D;
  E.Cell = cell();
  ByDecl[D->getCanonicalDecl()] = &E;
  if (auto &Namesakes = ByName[D->getDeclName()]; !llvm::is_contained(Namesakes, &E))
    Namesakes.push_back(&E);
  locate(D);
}

Entity *Catalog::entityOf(const Decl *D) const { return ByDecl.lookup(D->getCanonicalDecl()); }

Entity *Catalog::entityAround(const Decl *D) const {
  for (; !isa<TranslationUnitDecl, NamespaceDecl>(D); D = cast<Decl>(D->getDeclContext())) {
    if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D); Class && !entityOf(D))
      D = Class->getSpecializedTemplate();
    else if (auto *Function = dyn_cast<FunctionDecl>(D);
             Function && Function->getPrimaryTemplate() && !entityOf(D))
      D = Function->getPrimaryTemplate();
    if (Entity *E = entityOf(D))
      return E;
  }
  return nullptr;
}

SmallVector<Entity *, 2> Catalog::named(DeclarationName Name) {
  auto Found = ByName.find(Name);
  if (Found == ByName.end())
    return {};
  llvm::erase_if(Found->second, [](Entity *E) { return !E->Live; });
  return SmallVector<Entity *, 2>(Found->second.begin(), Found->second.end());
}

void Catalog::addUse(Entity &User, Entity &Used) {
  if (&User != &Used && User.Uses.insert(&Used))
    Used.Users.insert(&User);
}

void Catalog::clearUses(Entity &User) {
  for (Entity *Used : User.Uses.takeVector())
    Used->Users.remove(&User);
}

} // namespace livecxx
