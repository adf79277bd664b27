#include "CodeGen/InstanceCache.h"

#include "Basic/AbiTags.h"
#include "CodeGen/CacheRecords.h"
#include "CodeGen/Emitter.h"

#include "llvm/Support/CachePruning.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace clang;

namespace livecxx {
namespace {

using Record = CachedUnits::Record;
using Tier = Symbol::Tier;

/// How many cells' units one key can have.
constexpr unsigned MostSlots = 32;
constexpr uint64_t MostBytes = 256 << 20;

void unbind(Symbol &S) {
  S.Cached = nullptr;
  S.Linked = Tier::None;
  S.LinkName = S.Entry = "";
}

/// Whether `V` is a tag: an object with nothing in it, whose constructor does nothing.
bool isTag(const VarDecl *V) {
  auto *Construct = dyn_cast<CXXConstructExpr>(V->getInit()->IgnoreImplicit());
  if (!Construct || Construct->getNumArgs())
    return false;
  const CXXConstructorDecl *Constructor = Construct->getConstructor();
  const CXXRecordDecl *Class = Constructor->getParent();
  const FunctionDecl *Pattern = Constructor->getTemplateInstantiationPattern();
  auto *Written =
      cast_or_null<CXXConstructorDecl>((Pattern ? Pattern : Constructor)->getDefinition());
  return Class->field_empty() && !Class->getNumBases() && !Class->isDynamicClass() && Written &&
         Written->hasTrivialBody() && Written->inits().empty();
}

} // namespace

InstanceCache::InstanceCache(Sema &S, Emitter &CodeGen, IRStore &Code, AbiTags &Tags)
    : S(S), CodeGen(CodeGen), Code(Code), Tags(Tags), Mangler(S.Context.createMangleContext()) {}

void InstanceCache::changeContext() {
  HasInitialisers = false;
  unbindUnused();
}

/// The units may have functions that this session's cells never asked for. Those would be
/// instantiated in the new context, so the cached ones must not stand for them.
void InstanceCache::unbindUnused() {
  llvm::StringSet<> Needed;
  for (; Settled < Adopted.size(); ++Settled) {
    for (const auto &Later : llvm::drop_begin(Adopted, Settled + 1))
      for (const Record &R : Later->Needed)
        Needed.insert(R.Name);
    const CachedUnits &Owner = *Adopted[Settled];
    llvm::SetVector<uint64_t> Used;
    for (auto [Index, R] : llvm::enumerate(Owner.Defined))
      if (Symbol *Bound = boundTo(Owner, R);
          Bound && (Bound->Definition || Opaque.lookup(R.Name) || Needed.contains(R.Name)))
        Used.insert(Index);
    for (size_t I = 0; I < Used.size(); ++I)
      Used.insert_range(Owner.Defined[Used[I]].Uses);
    for (auto [Index, R] : llvm::enumerate(Owner.Defined))
      if (Symbol *Bound = boundTo(Owner, R); Bound && !Used.contains(Index)) {
        unbind(*Bound);
        Opaque.erase(R.Name);
      }
  }
}

void InstanceCache::beginInstantiating(StringRef NewPrefix) {
  IsInstantiating = true;
  IsInUse = !NewPrefix.empty();
  if (IsInUse && std::exchange(Prefix, NewPrefix.str()) != NewPrefix)
    Offers.clear();
  if (S.PendingInstantiations.empty())
    return;
  if (IsInUse)
    readOffers();
  llvm::erase_if(S.PendingInstantiations, [&](const Sema::PendingImplicitInstantiation &Each) {
    auto *F = dyn_cast<FunctionDecl>(Each.first);
    return F && skip(F);
  });
}

/// Gives the first free slot.
unsigned InstanceCache::readOffers() {
  while (Offers.size() < MostSlots && llvm::sys::fs::exists(pathOf(Offers.size())))
    Offers.push_back(CachedUnits::read(pathOf(Offers.size())));
  return Offers.size();
}

void InstanceCache::noteRequest(FunctionDecl *F) {
  if (IsInstantiating && !S.PendingInstantiations.empty() &&
      S.PendingInstantiations.back().first == F && skip(F))
    S.PendingInstantiations.pop_back();
}

void InstanceCache::noteInstance(const VarDecl *V) {
  HasInitialisers |= V->getType().isDestructedType() ||
                     (V->hasInit() && !V->hasConstantInitialization() && !isTag(V));
}

bool InstanceCache::skip(FunctionDecl *F) {
  auto IsThere = [](const auto &Offer) { return Offer != nullptr; };
  if ((Opaque.empty() && !(IsInUse && llvm::any_of(Offers, IsThere))) || F->isInvalidDecl() ||
      F->getTemplateSpecializationKind() != TSK_ImplicitInstantiation)
    return false;
  const AbiTags::ManglingScope Mangling(Tags);
  SmallVector<std::string, 3> Names;
  for (GlobalDecl Variant : variantsOf(F)) {
    llvm::raw_string_ostream Out(Names.emplace_back());
    Mangler->mangleName(Variant, Out);
  }
  if (!llvm::all_of(Names, [&](StringRef Name) { return isOpaque(Name); }))
    return false;
  for (const std::string &Name : Names)
    Opaque[Name] = true;
  F->setInstantiationIsPending(false);
  Skipped.push_back(F);
  return true;
}

/// Whether adopted units have that function, as one that needs no body. This adopts them if it can.
bool InstanceCache::isOpaque(StringRef Name) {
  if (Opaque.contains(Name) || !IsInUse)
    return Opaque.contains(Name);
  auto IsIt = [&](const Record &R) { return R.IsOpaque && R.Name == Name; };
  for (std::unique_ptr<CachedUnits> &Offer : Offers)
    if (Offer && llvm::any_of(Offer->Defined, IsIt) && fits(*Offer)) {
      adopt(*Adopted.emplace_back(std::move(Offer)));
      return true;
    }
  return false;
}

/// Whether this session has linked all that the units need, and none of what they define.
bool InstanceCache::fits(const CachedUnits &Offer) const {
  auto IsLinked = [&](const Record &R) {
    const Symbol *Ours = Code.find(R.Name);
    return Ours && Ours->Linked >= (Ours->isFunction() ? Tier::Hot : Tier::Cold) &&
           Ours->LinkName == R.LinkName && (R.Entry.empty() || Ours->Entry == R.Entry);
  };
  auto IsFree = [&](const Record &R) {
    const Symbol *Ours = R.Name.empty() ? nullptr : Code.find(R.Name);
    return !Code.isLinkName(R.LinkName) &&
           (!Ours || (Ours->Name == R.Name && Ours->Entry.empty() && !Ours->AwaitsSuccessor &&
                      Ours->Linked <= (Ours->isFunction() ? Tier::Cold : Tier::None)));
  };
  return llvm::all_of(Offer.Needed, IsLinked) && llvm::all_of(Offer.Defined, IsFree);
}

void InstanceCache::adopt(CachedUnits &Offer) {
  Code.HasTieredCode = IsSkipping = true;
  for (const Record &R : Offer.Defined) {
    Code.linkName(R.LinkName);
    if (R.Name.empty())
      continue;
    Symbol &Bound = Code.declare(R.Name);
    Bound.Cached = &Offer;
    Bound.Linked = Tier::Hot;
    Bound.LinkName = R.LinkName;
    Bound.IsBulky = R.IsBulky;
    // With no body it could not be built again when its address is taken.
    Bound.Entry = R.IsOpaque ? R.LinkName : R.Entry;
    if (R.IsOpaque)
      Opaque[R.Name] = false;
  }
}

Symbol *InstanceCache::boundTo(const CachedUnits &Owner, const Record &R) const {
  Symbol *Found = R.Name.empty() ? nullptr : Code.find(R.Name);
  return Found && Found->Cached == &Owner ? Found : nullptr;
}

void InstanceCache::stopSkipping() {
  unbindUnused();
  for (const auto &Owner : Adopted)
    for (const Record &R : Owner->Defined) {
      Symbol *Bound = boundTo(*Owner, R);
      if (Bound && !Owner->IsSent) {
        unbind(*Bound);
      } else if (Bound && R.IsFunction) {
        Bound->Cached = nullptr;
        Code.outdate(*Bound);
      }
    }
  Opaque.clear();
  IsInUse = IsSkipping = false;
  for (FunctionDecl *F : std::exchange(Skipped, {})) {
    if (F->isImplicitlyInstantiable() && !F->isDefined())
      S.PendingInstantiations.emplace_back(F, F->getPointOfInstantiation());
    CodeGen.await(F);
  }
}

void InstanceCache::exchange(Schedule &Planned, const LinkPolicy &Policy,
                             ArrayRef<std::string> Exports) {
  Phase &First = Planned.Phases.front();
  // After a later phase, the store no longer tells how the first was linked.
  if (IsInUse && !HasInitialisers && Planned.Phases.size() == 1)
    if (std::optional<CachedUnits> New = describeTieredUnits(First, Code, CodeGen, Policy)) {
      const unsigned Slot = readOffers();
      auto IsSame = [&](const auto &Old) {
        return Old && Old->Defined == New->Defined && Old->Needed == New->Needed;
      };
      if (llvm::none_of(Offers, IsSame)) {
        New->write(pathOf(std::min(Slot, MostSlots - 1)));
        Offers.emplace_back();
        llvm::CachePruningPolicy Pruning;
        Pruning.Interval = Pruning.Expiration = std::chrono::seconds(0);
        Pruning.MaxSizeBytes = MostBytes;
        llvm::pruneCache(llvm::sys::path::parent_path(Prefix), Pruning);
      }
    }

  if (llvm::all_of(Adopted, [](const auto &Each) { return Each->IsSent; }))
    return;
  std::vector<Unit> Wanted;
  for (const std::string &Name : Exports)
    send(Code.find(Name), Wanted);
  for (const Phase &Each : Planned.Phases)
    for (const LinkPlan &Plan : Each.Plans)
      forEachMention(Code, Plan, [&](Symbol &Used) { send(&Used, Wanted); });
  First.Units.insert(First.Units.begin(), std::move_iterator(Wanted.begin()),
                     std::move_iterator(Wanted.end()));
}

void InstanceCache::send(const Symbol *Used, std::vector<Unit> &To) {
  CachedUnits *Owner = Used ? Used->Cached : nullptr;
  if (!Owner || std::exchange(Owner->IsSent, true))
    return;
  for (const Record &R : Owner->Needed)
    send(Code.find(R.Name), To);
  for (Unit &U : std::exchange(Owner->Units, {}))
    To.push_back(std::move(U));
}

} // namespace livecxx
