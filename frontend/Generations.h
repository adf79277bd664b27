// Generation tags: an implicit ABI tag gives a name that is defined again new symbols, so that a
// new `std::vector<S>` does not link to the code of the old one.

#pragma once

#include "Clang.h"

namespace livecxx {

/// Gives `D` a tag that nothing has had yet, in place of any earlier one.
void renew(clang::NamedDecl *D);

/// A mangled name with no generation tags.
std::string withoutTags(llvm::StringRef Mangled);

/// Clang mangles a class template's specialisation with the tags of the template alone. So one that
/// takes the place of another is mangled as if it came from a tagged twin of its template.
void renewSpecialisation(clang::ClassTemplateSpecializationDecl *D);

/// While one of these lives, the renewed specialisations belong to their twins.
class MangledAsRenewed {
public:
  MangledAsRenewed() { exchangeTemplates(); }
  ~MangledAsRenewed() { exchangeTemplates(); }

private:
  static void exchangeTemplates();
};

} // namespace livecxx
