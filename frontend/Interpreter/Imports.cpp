#include "Interpreter/Imports.h"

#include "CodeGen/Emitter.h"

using namespace clang;

namespace livecxx {
namespace {

/// The index of the retired entity follows this.
constexpr llvm::StringLiteral RetiredMark = ".retired";

/// Empty unless `E` is a function or a variable that the session only declares.
std::string importedSymbol(Frontend &F, const Entity &E) {
  if (!isa_and_nonnull<FunctionDecl, VarDecl>(E.Decl) || E.Decl->isTemplated() ||
      E.Decl->isInvalidDecl() || isa<CXXDeductionGuideDecl>(E.Decl) ||
      llvm::any_of(E.Decl->redecls(), isDefinition))
    return {};
  return F.emitter().symbolOf(variantsOf(cast<DeclaratorDecl>(E.Decl)).front());
}

} // namespace

void outdateImports(Frontend &F, const llvm::json::Array &Moved) {
  llvm::StringSet<> Names;
  for (const llvm::json::Value &Name : Moved)
    Names.insert(*Name.getAsString());
  for (const Symbol &S : F.store().symbols())
    if (S.isExternal() && Names.contains(withoutTags(S.Name)))
      F.store().outdate(const_cast<Symbol &>(S));
}

void separateRetiredImports(Frontend &F, const Cell &C) {
  const llvm::SmallPtrSet<const Entity *, 8> Retired(llvm::from_range, C.Retired);
  for (const auto &[Index, E] : llvm::enumerate(F.catalog().entities())) {
    if (E.Live || !Retired.contains(&E))
      continue;
    const std::string Name = importedSymbol(F, E);
    if (Symbol *S = F.store().find(Name); S && S->isExternal() && !Name.empty()) {
      S->Name = (Name + RetiredMark + Twine(Index)).str();
      F.store().rename(Name, S->Name);
    }
  }
}

const ValueDecl *declarationOfImport(Frontend &F, StringRef Symbol) {
  if (size_t Index; !Symbol.split(RetiredMark).second.getAsInteger(10, Index))
    return cast<ValueDecl>(F.catalog().entities()[Index].Decl);
  const auto *First = dyn_cast_or_null<ValueDecl>(F.emitter().declarationOf(Symbol));
  // CodeGen remembers the first declaration that had a symbol.
  if (First && isHidden(First))
    for (const Entity *E : F.catalog().named(First->getDeclName()))
      if (importedSymbol(F, *E) == Symbol)
        return cast<ValueDecl>(E->Decl);
  return First;
}

void passOnPlainNames(Frontend &F, const Cell &C) {
  if (F.sema().getLangOpts().CPlusPlus)
    return;
  IRStore &Code = F.store();
  auto PassOn = [&](const NamedDecl *D) {
    auto *Label = D->getAttr<AsmLabelAttr>();
    Symbol *Old = Code.find(D->getName()), *New = Label ? Code.find(Label->getLabel()) : nullptr;
    // A library's own symbol stays the library's.
    if (Old && New && Old != New && !Old->isExternal() && D->isExternallyVisible()) {
      Code.rename(D->getName());
      Code.declare(D->getName()).Forward = New;
    }
  };
  llvm::for_each(C.Functions, PassOn);
  for (const Event &E : C.Events)
    if (E.What == Event::Construct)
      PassOn(E.Subject);
}

} // namespace livecxx
