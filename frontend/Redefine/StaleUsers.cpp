#include "Redefine/StaleUsers.h"

#include "Redefine/ObjectLifetime.h"

using namespace clang;

namespace livecxx {

std::vector<StaleUse> findStaleUsers(const Cell &C, const Catalog &Definitions,
                                     const ObjectLifetime &Objects) {
  std::vector<StaleUse> Stale;
  for (Entity *Old : C.Retired) {
    StaleUse Use{Old, {}};
    for (Entity *User : Objects.usersOf(*Old))
      if (User->Live && User->Cell != Definitions.cell() && User->Decl->getDeclName() &&
          !isHidden(User->Decl))
        Use.Users.push_back(User);
    if (!Use.Users.empty() && !Old->Live)
      Stale.push_back(std::move(Use));
  }
  return Stale;
}

} // namespace livecxx
