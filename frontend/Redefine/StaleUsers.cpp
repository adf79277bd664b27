#include "Redefine/StaleUsers.h"

using namespace clang;

namespace livecxx {
namespace {

/// Whether `Member` was defined outside `Class`, in a cell of its own that must now be run again.
bool isOrphan(const Entity &Member, const Entity &Class, const Catalog &Definitions) {
  const Item *Own = Definitions.itemOf(Member.Decl), *Whole = Definitions.itemOf(Class.Decl);
  if (!Own || !Whole || !Member.Decl->isCXXClassMember() ||
      !Class.Uses.contains(const_cast<Entity *>(&Member)) || Own->LastSeen == Whole->LastSeen)
    return false;
  // If it only overrode a body in the class, the new class lacks nothing.
  if (auto *First = Member.Decl->getCanonicalDecl()->getAsFunction();
      First && First->isInlined() && !First->isInlineSpecified() && !First->isConstexpr())
    return false;
  auto IsItsSuccessor = [&](const Entity &E) {
    return E.Live && E.Decl && E.name() == Member.name();
  };
  auto OfThisCell = [&](const Entity &E) { return E.Cell == Definitions.cell(); };
  auto Entities = llvm::reverse(Definitions.entities());
  return std::none_of(Entities.begin(), llvm::find_if_not(Entities, OfThisCell), IsItsSuccessor);
}

} // namespace

std::vector<StaleUse> findStaleUsers(const Cell &C, const Catalog &Definitions) {
  std::vector<StaleUse> Stale;
  for (Entity *Old : C.Retired) {
    if (Old->Live)
      continue;
    StaleUse Use{Old, {}};
    for (Entity *User : Old->Users) {
      const bool Stands = User->Live ? !isHidden(User->Decl) : isOrphan(*User, *Old, Definitions);
      if (Stands && User->Cell != Definitions.cell() && User->Decl->getDeclName())
        Use.Users.push_back(User);
    }
    if (!Use.Users.empty())
      Stale.push_back(std::move(Use));
  }
  return Stale;
}

} // namespace livecxx
