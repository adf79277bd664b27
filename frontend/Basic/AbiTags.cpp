#include "Basic/AbiTags.h"

using namespace clang;

namespace livecxx {
namespace {

constexpr llvm::StringLiteral TagPrefix = "lcx";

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
