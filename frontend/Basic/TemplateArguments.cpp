#include "Basic/TemplateArguments.h"

#include "Basic/DeclTraits.h"

using namespace clang;

namespace livecxx {
namespace {

/// Stops at the first declaration of the user's that a template argument is built from.
class UserCodeFinder : public DynamicRecursiveASTVisitor {
public:
  bool traverseArgumentsOf(const Decl *D) {
    for (; D && Seen.insert(D).second; D = cast_or_null<Decl>(D->getDeclContext()))
      if (!TraverseTemplateArguments(argumentsOf(D)))
        return false;
    return true;
  }

  bool VisitTagType(TagType *T) override { return isLibrarys(T->getDecl()); }
  bool TraverseTemplateName(TemplateName Name) override {
    return isLibrarys(Name.getAsTemplateDecl());
  }
  bool TraverseTemplateArgument(const TemplateArgument &A) override {
    switch (A.getKind()) {
    case TemplateArgument::Declaration:
      return isLibrarys(A.getAsDecl());
    case TemplateArgument::Integral:
    case TemplateArgument::NullPtr:
    case TemplateArgument::StructuralValue:
      return TraverseType(A.getNonTypeTemplateArgumentType().getCanonicalType());
    default:
      return DynamicRecursiveASTVisitor::TraverseTemplateArgument(A);
    }
  }

private:
  static ArrayRef<TemplateArgument> argumentsOf(const Decl *D) {
    if (auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D))
      return Class->getTemplateArgs().asArray();
    if (auto *Variable = dyn_cast<VarTemplateSpecializationDecl>(D))
      return Variable->getTemplateArgs().asArray();
    auto *F = dyn_cast<FunctionDecl>(D);
    const TemplateArgumentList *List = F ? F->getTemplateSpecializationArgs() : nullptr;
    return List ? List->asArray() : ArrayRef<TemplateArgument>();
  }

  bool isLibrarys(const Decl *D) {
    // The user's specialisation of a library's template is told apart by its arguments alone.
    auto *Class = dyn_cast_or_null<ClassTemplateSpecializationDecl>(D);
    const Decl *Origin = Class ? Class->getSpecializedTemplate() : D;
    return !D || (!isInUserCode(Origin->getCanonicalDecl()) && traverseArgumentsOf(D));
  }

  llvm::DenseSet<const Decl *> Seen;
};

} // namespace

bool hasUsersArguments(const Decl *D) { return !UserCodeFinder().traverseArgumentsOf(D); }

} // namespace livecxx
