#include "CodeGen/CacheRecords.h"

#include "Basic/DeclTraits.h"
#include "Basic/TemplateArguments.h"
#include "CodeGen/Emitter.h"
#include "CodeGen/PointerLayout.h"
#include "CodeGen/Tiering.h"

using namespace clang;

namespace livecxx {
namespace {

class Describer {
public:
  Describer(const IRStore &Code, Emitter &CodeGen, const LinkPolicy &Policy)
      : Code(Code), CodeGen(CodeGen), Policy(Policy) {}

  std::optional<CachedUnits> describe(const Phase &Built) {
    llvm::SetVector<Symbol *> Needed;
    for (auto [Plan, U] : llvm::zip(Built.Plans, Built.Units)) {
      if (!Plan.IsTiered)
        continue;
      if (!U.Storage.empty() || !U.Patches.empty())
        return {};
      Result.Units.push_back(U);
      for (auto [S, R] : Plan.Roles)
        if (R == Role::Define && !Indices.try_emplace(S, Indices.size()).second)
          return {};
      forEachMention(Code, Plan, [&](Symbol &Used) {
        if (Plan.Roles.lookup(&Used) != Role::Copy && (!Used.isExternal() || Used.Cached))
          Needed.insert(&Used);
      });
      for (auto [S, R] : Plan.Roles)
        if (R == Role::Copy || R == Role::Import)
          Carried.insert(S);
    }
    if (Indices.empty() || reachesUserCode())
      return {};
    for (Symbol *S : llvm::make_first_range(Indices)) {
      if (!S->isFunction() && !isPlainData(*S))
        return {};
      Result.Defined.push_back(recordOf(*S));
    }
    for (Symbol *S : Needed) {
      if (Indices.contains(S))
        continue;
      if (!isShareable(*S))
        return {};
      Result.Needed.push_back({S->Name, S->LinkName, S->Entry});
    }
    return std::move(Result);
  }

private:
  bool reachesUserCode() const {
    llvm::SetVector<Symbol *> Reached(llvm::from_range, llvm::make_first_range(Indices));
    for (size_t I = 0; I < Reached.size(); ++I) {
      Symbol &S = *Reached[I];
      // To find a declaration by its name is slow, and for a function with a body there is no need.
      const Decl *D = S.isFunction() ? nullptr : CodeGen.declarationOf(S.Name);
      if (isUsersFunction(S) || S.Slot || (D && isInUserCode(D)))
        return true;
      if (S.Definition)
        for (const Summary::Reference &Used : Code.summary(S).References)
          Reached.insert(&Used.Target->resolved());
    }
    return false;
  }

  /// Whether the name of `S` means the same in each session that has this one's key. Unnamed types,
  /// those inside statements, and a function's later parallel regions are named by counting.
  bool isShareable(const Symbol &S) const {
    const StringRef Name = S.Name;
    if (Code.find(Name) != &S || Name.contains("$_") || Name.contains("__livecxx") ||
        Name.contains(".omp_outlined."))
      return false;
    const Decl *D = CodeGen.declarationOf(Name);
    return !D || !hasUsersArguments(D);
  }

  /// Whether the variable `S` can do without its place in the table of objects, where the search
  /// for pointers to old objects would start.
  bool isPlainData(const Symbol &S) const {
    auto *Global = cast<llvm::GlobalVariable>(S.Definition);
    if (Global->isThreadLocal() || Global->isConstant())
      return !Global->isThreadLocal();
    if (!isShareable(S))
      return false;
    auto *V = dyn_cast_or_null<VarDecl>(CodeGen.declarationOf(S.Name));
    if (!V)
      return StringRef(S.Name).starts_with("_ZGV"); // the guard of another
    return !V->getType().isDestructedType() &&
           borrowingPointers(V->getASTContext(), V->getType()).empty();
  }

  CachedUnits::Record recordOf(Symbol &S) const {
    CachedUnits::Record R{isShareable(S) ? S.Name : "", S.LinkName, S.Entry};
    R.IsFunction = S.isFunction();
    R.IsBulky = S.IsBulky;
    R.IsOpaque = R.IsFunction && !R.Name.empty() &&
                 (S.IsBulky || Code.summary(S).Instructions > Policy.ImportLimit);
    llvm::SetVector<Symbol *> Reached;
    Reached.insert(&S);
    for (size_t I = 0; I < Reached.size(); ++I)
      if (auto Known = Indices.find(Reached[I]); I > 0 && Known != Indices.end())
        R.Uses.push_back(Known->second);
      else if (I == 0 || Carried.contains(Reached[I]))
        for (const Summary::Reference &Used : Code.summary(*Reached[I]).References)
          Reached.insert(&Used.Target->resolved());
    return R;
  }

  const IRStore &Code;
  Emitter &CodeGen;
  const LinkPolicy &Policy;
  CachedUnits Result;
  /// What the units define, and what else they have the bodies of.
  llvm::MapVector<Symbol *, uint64_t> Indices;
  llvm::DenseSet<Symbol *> Carried;
};

} // namespace

std::optional<CachedUnits> describeTieredUnits(const Phase &Built, const IRStore &Code,
                                               Emitter &CodeGen, const LinkPolicy &Policy) {
  return Describer(Code, CodeGen, Policy).describe(Built);
}

void forEachMention(const IRStore &Code, const LinkPlan &Plan,
                    llvm::function_ref<void(Symbol &)> Visit) {
  for (auto [S, R] : Plan.Roles)
    if (R != Role::Declare && S->Definition)
      for (const Summary::Reference &Used : Code.summary(*S).References)
        Visit(Used.Target->resolved());
}

} // namespace livecxx
