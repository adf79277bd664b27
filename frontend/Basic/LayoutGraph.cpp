#include "Basic/LayoutGraph.h"

#include "Basic/DeclTraits.h"
#include "Basic/JSON.h"

#include "llvm/Support/MD5.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

PrintingPolicy policyFor(const Decl *D) {
  PrintingPolicy Policy = D->getASTContext().getPrintingPolicy();
  Policy.AnonymousTagLocations = false;
  return Policy;
}

const NamedDecl *nameGiver(const RecordDecl *Class) {
  if (Class->getIdentifier())
    return Class;
  return Class->getTypedefNameForAnonDecl();
}

bool isReplaced(const RecordDecl *Class) {
  if (auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Class))
    return isHidden(Instance->getSpecializedTemplate());
  auto *Outer = dyn_cast<RecordDecl>(Class->getDeclContext());
  return (nameGiver(Class) && isHidden(nameGiver(Class))) || (Outer && isReplaced(Outer));
}

char categoryOf(QualType T) {
  const Type *Element = T->getBaseElementTypeUnsafe();
  return Element->isFloatingType() ? 'f' : Element->hasPointerRepresentation() ? 'p' : 'i';
}

} // namespace

json::Array LayoutGraph::add(const ValueDecl *D) {
  Indexes Found;
  visit(D->getType(), Found);
  if (auto *Method = dyn_cast<CXXMethodDecl>(D); Method && Method->isInstance())
    visit(Method->getParent(), Found);
  return json::Array(Found);
}

void LayoutGraph::visit(QualType T, Indexes &Found) {
  const Type *Element = T.getCanonicalType()->getBaseElementTypeUnsafe();
  if (const RecordDecl *Class = Element->getAsRecordDecl()) {
    visit(Class, Found);
  } else if (auto *Function = Element->getAs<FunctionType>()) {
    visit(Function->getReturnType(), Found);
    if (auto *Prototype = dyn_cast<FunctionProtoType>(Function))
      for (QualType Parameter : Prototype->param_types())
        visit(Parameter, Found);
  } else if (QualType Pointee = Element->getPointeeType(); !Pointee.isNull()) {
    visit(Pointee, Found);
  }
}

void LayoutGraph::visit(const RecordDecl *Class, Indexes &Found) {
  // A library's class does not change, but it may hold one of the user's.
  if (auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Class))
    visit(Instance->getTemplateArgs().asArray(), Found);
  Class = Class->getDefinition();
  if (!Class || Class->isInvalidDecl() || Class->isDependentContext() || !isInUserCode(Class))
    return;
  auto [Entry, IsNew] = IndexOf.try_emplace(Class, Classes.size());
  if (IsNew)
    Classes.push_back(Class);
  Found.insert(Entry->second);
}

void LayoutGraph::visit(ArrayRef<TemplateArgument> Arguments, Indexes &Found) {
  for (const TemplateArgument &Argument : Arguments)
    if (Argument.getKind() == TemplateArgument::Type)
      visit(Argument.getAsType(), Found);
    else if (Argument.getKind() == TemplateArgument::Pack)
      visit(Argument.pack_elements(), Found);
}

void LayoutGraph::describe(const RecordDecl *Class, raw_ostream &Out, Indexes &Found) {
  const ASTContext &Context = Class->getASTContext();
  const ASTRecordLayout &Layout = Context.getASTRecordLayout(Class);
  Out << Layout.getSize().getQuantity() << '{';
  for (const FieldDecl *Field : Class->fields()) {
    Out << Field->getName() << categoryOf(Field->getType())
        << Layout.getFieldOffset(Field->getFieldIndex()) << '+'
        << Context.getTypeSize(Field->getType()) << ';';
    const RecordDecl *Inner = Field->getType()->getBaseElementTypeUnsafe()->getAsRecordDecl();
    if (Inner && !nameGiver(Inner))
      describe(Inner, Out, Found);
    else
      visit(Field->getType(), Found);
  }
  if (auto *WithMembers = dyn_cast<CXXRecordDecl>(Class)) {
    for (const CXXBaseSpecifier &Base : WithMembers->bases()) {
      Out << Base.getType().getCanonicalType().getAsString(policyFor(Class)) << ';';
      visit(Base.getType(), Found);
    }
    // An implicit destructor is declared only once it is needed.
    for (const CXXMethodDecl *Method : WithMembers->methods())
      if (Method->isVirtual() && !Method->isImplicit())
        Out << Method->getDeclName() << Method->getNumParams() << ';';
    if (!WithMembers->canPassInRegisters())
      Out << "in memory";
  }
  Out << '}';
}

json::Array LayoutGraph::take() {
  json::Array All;
  for (size_t I = 0; I < Classes.size(); ++I) {
    const RecordDecl *Class = Classes[I];
    std::string Name, Description;
    llvm::raw_string_ostream NameOut(Name), Out(Description);
    Indexes Reached;
    describe(Class, Out, Reached);
    if (const NamedDecl *Named = nameGiver(Class))
      Named->getNameForDiagnostic(NameOut, policyFor(Class), /*Qualified=*/true);
    const CharUnits Size = Class->getASTContext().getASTRecordLayout(Class).getSize();
    All.push_back(json::Object{{"name", jsonText(Name)},
                               {"file", jsonText(realPathOf(Class))},
                               {"size", Size.getQuantity()},
                               {"hash", digestOf(Description)},
                               {"reaches", json::Array(Reached)},
                               {"is_replaced", isReplaced(Class)}});
  }
  return All;
}

std::string realPathOf(const Decl *D) {
  const SourceManager &SM = D->getASTContext().getSourceManager();
  SmallString<256> Path = SM.getFilename(SM.getExpansionLoc(D->getLocation())), Real;
  SM.getFileManager().makeAbsolutePath(Path);
  llvm::sys::fs::real_path(Path, Real);
  return Real.str().str();
}

std::string spellingOfType(const ValueDecl *D) {
  return D->getType().getCanonicalType().getAsString(policyFor(D));
}

std::string digestOf(StringRef Text) {
  return llvm::MD5::hash(llvm::arrayRefFromStringRef(Text)).digest().str().str();
}

} // namespace livecxx
