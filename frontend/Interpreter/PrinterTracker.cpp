#include "Interpreter/PrinterTracker.h"

using namespace clang;

namespace livecxx {
namespace {

bool mayAffectPrinting(const Decl *D) {
  const auto *Function = dyn_cast<FunctionDecl>(D);
  if (Function ? Function->isTemplateInstantiation() : isa<EmptyDecl>(D))
    return false;
  if (!Function && !isa<VarDecl>(D))
    return true;
  DeclarationName Name = cast<NamedDecl>(D)->getDeclName();
  return Name.getCXXOverloadedOperator() == OO_LessLess ||
         llvm::is_contained({"mime_bundle_repr", "begin", "end"}, Name.getAsString());
}

bool specializesFormatter(const Decl *D) {
  if (isa<NamespaceDecl, LinkageSpecDecl>(D))
    return llvm::any_of(cast<DeclContext>(D)->noload_decls(), specializesFormatter);
  const auto *Class = dyn_cast<ClassTemplateSpecializationDecl>(D);
  return Class && Class->getName() == "formatter";
}

} // namespace

void PrinterTracker::noteDeclaration(const Decl *D) {
  Revision += mayAffectPrinting(D);
  HasFormatters = HasFormatters || specializesFormatter(D);
}

} // namespace livecxx
