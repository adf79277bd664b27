// An implicit ABI tag gives a name that is defined again new symbols. Without it, `std::vector<S>`
// of a new `S` would link to the code for the old one. Users never see these tags.
//
// C mangles nothing. There the tag is in an asm label, spelt as C++ would mangle a variable.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

class AbiTags {
public:
  /// Gives `D` a tag that nothing has had yet, in place of any earlier one of ours.
  void renew(clang::NamedDecl *D);

  /// Clang mangles a class template's specialisation with the tags of the template alone. So one
  /// that replaces another is mangled as if it came from a twin of its template, which has a tag.
  void renewSpecialisation(clang::ClassTemplateSpecializationDecl *D);

  /// Mangle only while one of these lives: it attaches the renewed specialisations to their twins.
  class ManglingScope {
  public:
    explicit ManglingScope(AbiTags &Tags) : Tags(Tags) { Tags.exchangeTemplates(); }
    ~ManglingScope() { Tags.exchangeTemplates(); }

  private:
    AbiTags &Tags;
  };

  /// The number in the newest tag. Numbers only grow.
  unsigned generation() const { return Generation; }

private:
  void exchangeTemplates();

  unsigned Generation = 0;
  /// For each renewed specialisation, the template to swap in: its twin, or while a `ManglingScope`
  /// lives, its real one.
  llvm::MapVector<clang::ClassTemplateSpecializationDecl *, clang::ClassTemplateDecl *> Twins;
};

/// A mangled name with none of our tags.
std::string withoutTags(llvm::StringRef Mangled);

} // namespace livecxx
