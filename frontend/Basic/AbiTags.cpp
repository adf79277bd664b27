#include "Basic/AbiTags.h"

#include "Basic/DeclTraits.h"

using namespace clang;

namespace livecxx {
namespace {

constexpr llvm::StringLiteral TagPrefix = "lcx";

/// A type of C is in no symbol, and a label that the user wrote must stay.
void relabel(NamedDecl *D, StringRef Tag) {
  auto *Present = D->getAttr<AsmLabelAttr>();
  if (!isa<DeclaratorDecl>(D) || (Present && !Present->isImplicit() && isInUserCode(D)))
    return;
  const StringRef Name = D->getName();
  const std::string Label =
      ("_Z" + Twine(Name.size()) + Name + "B" + Twine(Tag.size()) + Tag).str();
  for (Decl *Redeclaration : D->redecls()) {
    Redeclaration->dropAttr<AsmLabelAttr>();
    Redeclaration->addAttr(AsmLabelAttr::CreateImplicit(D->getASTContext(), Label));
  }
}

} // namespace

void AbiTags::renew(NamedDecl *D) {
  // A template's own tag shows where it is an argument, and its pattern's in its instances.
  if (auto *Template = dyn_cast_or_null<TemplateDecl>(D))
    renew(Template->getTemplatedDecl());
  // `typedef struct {...} S;` lends its name to the class, but not its tags.
  if (auto *Alias = dyn_cast_or_null<TypedefNameDecl>(D))
    D = Alias->getAnonDeclWithTypedefName();
  if (!D)
    return;
  std::string Fresh = (TagPrefix + Twine(++Generation)).str();
  if (!D->getLangOpts().CPlusPlus)
    return relabel(D, Fresh);
  SmallVector<StringRef> Tags{Fresh};
  // The mangler reads the first declaration's tags.
  Decl *First = D->getCanonicalDecl();
  if (auto *Present = First->getAttr<AbiTagAttr>())
    llvm::copy_if(Present->tags(), std::back_inserter(Tags),
                  [](StringRef Tag) { return !Tag.starts_with(TagPrefix); });
  llvm::sort(Tags);
  First->dropAttr<AbiTagAttr>();
  First->addAttr(AbiTagAttr::CreateImplicit(D->getASTContext(), Tags.data(), Tags.size()));
}

std::string withoutTags(StringRef Mangled) {
  std::string Plain;
  while (!Mangled.empty()) {
    StringRef Rest = Mangled;
    size_t Length;
    if (Rest.consume_front("B") && !Rest.consumeInteger(10, Length) &&
        Rest.starts_with(TagPrefix)) {
      Mangled = Rest.substr(Length);
    } else {
      Plain += Mangled.front();
      Mangled = Mangled.drop_front();
    }
  }
  return Plain;
}

void AbiTags::renewSpecialisation(ClassTemplateSpecializationDecl *D) {
  if (Twins.contains(D))
    return;
  ClassTemplateDecl *Template = D->getSpecializedTemplate();
  CXXRecordDecl *Pattern = Template->getTemplatedDecl();
  auto *TwinPattern =
      CXXRecordDecl::Create(D->getASTContext(), Pattern->getTagKind(), Pattern->getDeclContext(),
                            Pattern->getBeginLoc(), Pattern->getLocation(), D->getIdentifier());
  auto *Twin = ClassTemplateDecl::Create(D->getASTContext(), Template->getDeclContext(),
                                         Template->getLocation(), Template->getDeclName(),
                                         Template->getTemplateParameters(), TwinPattern);
  TwinPattern->setDescribedClassTemplate(Twin);
  renew(Twin);
  Twins[D] = Twin;
}

void AbiTags::exchangeTemplates() {
  for (auto &[Specialisation, Other] : Twins) {
    ClassTemplateDecl *Present = Specialisation->getSpecializedTemplate();
    Specialisation->setInstantiationOf(std::exchange(Other, Present));
  }
}

} // namespace livecxx
