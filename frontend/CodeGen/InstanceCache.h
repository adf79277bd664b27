// Spares a session from instantiating the library code that an earlier one has built.
//
// A cell's tiered units are kept under a key for all that decides their meaning. When Sema, under
// the same key, asks for a large function that they define, the store *adopts* them: their symbols
// count as linked, and the function gets no body. So nothing under it is instantiated either.

#pragma once

#include "CodeGen/CachedUnits.h"
#include "CodeGen/Schedule.h"

namespace livecxx {

class AbiTags;
class Emitter;

class InstanceCache {
public:
  InstanceCache(clang::Sema &S, Emitter &CodeGen, IRStore &Code, AbiTags &Tags);

  /// The newest cell has declared something, so that templates may now mean something else.
  void changeContext();
  /// A cell is parsed, and its pending instantiations are about to be done. The names of the files
  /// that serve it start with `Prefix`. If that is empty, it neither reads nor writes any.
  void beginInstantiating(llvm::StringRef Prefix);
  void endInstantiating() { IsInstantiating = false; }
  /// Sema has put `F` at the end of its pending instantiations.
  void noteRequest(clang::FunctionDecl *F);
  /// Sema has instantiated the definition of `V`.
  void noteInstance(const clang::VarDecl *V);

  /// Keeps the tiered units of a cell, and gives it the adopted ones that it needs.
  void exchange(Schedule &Planned, const LinkPolicy &Policy, llvm::ArrayRef<std::string> Exports);

  /// Makes the session as if it had had no cache: what was skipped is pending again, and the
  /// adopted functions are built again when next needed. Only then can they follow a change.
  void stopSkipping();
  /// Whether adopted functions stand in for this session's own.
  bool isSkipping() const { return IsSkipping; }
  size_t countSkipped() const { return Skipped.size(); }

private:
  std::string pathOf(unsigned Slot) const { return Prefix + std::to_string(Slot); }
  unsigned readOffers();
  bool skip(clang::FunctionDecl *F);
  bool isOpaque(llvm::StringRef Name);
  bool fits(const CachedUnits &Offer) const;
  void adopt(CachedUnits &Offer);
  Symbol *boundTo(const CachedUnits &Owner, const CachedUnits::Record &R) const;
  void unbindUnused();
  void send(const Symbol *Used, std::vector<Unit> &To);

  clang::Sema &S;
  Emitter &CodeGen;
  IRStore &Code;
  AbiTags &Tags;
  /// CodeGen's own mangler numbers unnamed types as it meets them.
  std::unique_ptr<clang::MangleContext> Mangler;

  std::string Prefix;
  bool IsInUse = false, IsInstantiating = false, IsSkipping = false;
  /// Whether an instance in this context has an initialiser, which skipping it would not run.
  bool HasInitialisers = false;
  /// By slot, what was read under `Prefix`; null where that failed, or is adopted.
  std::vector<std::unique_ptr<CachedUnits>> Offers;
  std::vector<std::unique_ptr<CachedUnits>> Adopted;
  /// How many of `Adopted` are from earlier contexts.
  size_t Settled = 0;
  /// The names of the opaque functions of `Adopted`, and whether each was skipped.
  llvm::StringMap<bool> Opaque;
  std::vector<clang::FunctionDecl *> Skipped;
};

} // namespace livecxx
