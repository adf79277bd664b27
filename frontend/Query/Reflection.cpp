// What Python's `cxx` needs to know of names and classes, and no template can find out.

#include "Query/Reflection.h"

#include "Basic/JSON.h"
#include "Query/Comments.h"
#include "Query/Queries.h"
#include "Query/TypeNamePrinter.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

using Decls = SmallVector<NamedDecl *>;

QualType capturedType(Frontend &F, const json::Object &Request) {
  return F.results().typeOf(Request.getInteger("type").value_or(0));
}

/// Sema wants a place to blame when it instantiates a class.
SourceLocation somewhere(Sema &S) {
  return S.SourceMgr.getLocForStartOfFile(S.SourceMgr.getMainFileID());
}

/// The class or the enumeration that `T` is, if it can be completed.
TagDecl *definitionOf(Sema &S, QualType T) {
  TagDecl *Tag = T.isNull() ? nullptr : T->getAsTagDecl();
  return Tag && S.isCompleteType(somewhere(S), T) ? Tag->getDefinition() : nullptr;
}

DeclarationName nameOf(ASTContext &Ctx, StringRef Name) {
  for (int Kind = OO_None + 1; Kind < NUM_OVERLOADED_OPERATORS; ++Kind) {
    const auto Operator = static_cast<OverloadedOperatorKind>(Kind);
    if (StringRef Rest = Name;
        Rest.consume_front("operator") && Rest == getOperatorSpelling(Operator))
      return Ctx.DeclarationNames.getCXXOperatorName(Operator);
  }
  return &Ctx.Idents.get(Name);
}

bool isPrivate(AccessSpecifier Access) { return Access != AS_public && Access != AS_none; }

/// The public declarations of `Name`, with those that are inherited or used.
Decls lookUp(Sema &S, DeclContext *Scope, StringRef Name) {
  Decls Found;
  if (!Scope)
    return Found;
  if (Name.empty()) {
    if (auto *Class = dyn_cast<CXXRecordDecl>(Scope))
      for (NamedDecl *D : S.LookupConstructors(Class))
        if (!isPrivate(D->getAccess()) && !isa<UsingDecl>(D))
          Found.push_back(D->getUnderlyingDecl());
    return Found;
  }
  LookupResult Result(S, nameOf(S.Context, Name), somewhere(S), Sema::LookupOrdinaryName);
  Result.suppressDiagnostics();
  S.LookupQualifiedName(Result, Scope);
  for (auto Each = Result.begin(); Each != Result.end(); ++Each)
    if (!isPrivate(Each.getAccess()) && !isHidden(*Each))
      Found.push_back(Each->getUnderlyingDecl());
  return Found;
}

DeclContext *namespaceAt(Sema &S, ArrayRef<StringRef> Path) {
  DeclContext *Scope = S.Context.getTranslationUnitDecl();
  for (StringRef Name : Path) {
    const Decls Found = lookUp(S, Scope, Name);
    Scope = Found.empty() ? nullptr : dyn_cast<NamespaceDecl>(Found.front());
  }
  return Scope;
}

/// The scope that a request names by `type` or by `path`. Null if that has no members.
DeclContext *scopeOf(Frontend &F, const json::Object &Request) {
  if (QualType T = capturedType(F, Request); !T.isNull())
    return definitionOf(F.sema(), T);
  SmallVector<StringRef> Path;
  for (const json::Value &Name : *Request.getArray("path"))
    Path.push_back(*Name.getAsString());
  return namespaceAt(F.sema(), Path);
}

/// `Meaning` in executor/bridge/clang.py.
StringRef meaningOf(const NamedDecl *D) {
  if (D->getAsFunction())
    return "function";
  if (const auto *Indirect = dyn_cast<IndirectFieldDecl>(D); Indirect && Indirect->getAnonField())
    D = Indirect->getAnonField();
  if (const auto *Field = dyn_cast<FieldDecl>(D))
    return Field->isBitField() ? "bit-field" : "field";
  if (isa<ValueDecl>(D))
    return "variable";
  if (isa<ClassTemplateDecl, TypeAliasTemplateDecl>(D))
    return "class template";
  return isa<TypeDecl>(D) ? "type" : isa<NamespaceDecl>(D) ? "namespace" : "nothing";
}

/// Visits the public members that have names to use, with those of bases.
void forEachMember(DeclContext *Scope, llvm::function_ref<void(NamedDecl *)> Visit) {
  if (auto *Class = dyn_cast<CXXRecordDecl>(Scope))
    for (const CXXBaseSpecifier &Base : Class->bases())
      if (CXXRecordDecl *Inherited = Base.getType()->getAsCXXRecordDecl();
          Inherited && Base.getAccessSpecifier() == AS_public)
        forEachMember(Inherited, Visit);
  SmallVector<DeclContext *> Parts;
  Scope->getPrimaryContext()->collectAllContexts(Parts);
  for (DeclContext *Part : Parts)
    for (Decl *D : Part->decls()) {
      auto *Named = dyn_cast<NamedDecl>(D);
      if (isPrivate(D->getAccess()) || (D->isImplicit() && !isa<IndirectFieldDecl>(D)))
        continue;
      if (auto *Inner = dyn_cast<DeclContext>(D);
          Inner && (Inner->isTransparentContext() || Inner->isInlineNamespace()) &&
          (!isa<NamespaceDecl>(D) || cast<NamespaceDecl>(D)->isFirstDecl()))
        forEachMember(Inner, Visit);
      if (Named && Named->getDeclName() && !isHidden(Named))
        Visit(Named);
    }
}

/// Builds the list that `generatedType` describes.
class OverloadList {
public:
  OverloadList(Sema &S, unsigned Count) : Ctx(S.Context), Count(Count) {
    NamedDecl *Marker = lookUp(S, namespaceAt(S, {"__livecxx", "py"}), "deduced").front();
    Deduced = Ctx.getCanonicalTagType(cast<TagDecl>(Marker));
  }

  void add(const FunctionDecl *Function, bool HasObject) {
    if (Function->isDeleted())
      return;
    ArrayRef Parameters = Function->parameters().drop_front(Function->getNumParams() -
                                                            Function->getNumNonObjectParams());
    SmallVector<QualType> Types(HasObject, Deduced);
    bool TakesMore = Function->isVariadic();
    for (const ParmVarDecl *Parameter : Parameters) {
      TakesMore |= Parameter->isParameterPack();
      Types.push_back(Parameter->getType());
    }
    const unsigned Required = Function->getMinRequiredExplicitArguments() + HasObject;
    if (Count >= Required && (Count <= Types.size() || TakesMore))
      add(Types);
  }

  /// Takes the first `Count` of `Types`. Any that they lack are deduced.
  void add(ArrayRef<QualType> Types) {
    SmallVector<QualType> Parameters(Count, Deduced);
    for (auto [Parameter, T] : llvm::zip(Parameters, Types))
      if (!T->isInstantiationDependentType() && !T->isArrayType())
        Parameter = T.getCanonicalType().getUnqualifiedType();
    Signatures.insert(Ctx.getPointerType(functionOf(Parameters)));
  }

  QualType type() const { return functionOf(Signatures.getArrayRef()); }

private:
  QualType functionOf(ArrayRef<QualType> Parameters) const {
    return Ctx.getFunctionType(Ctx.VoidTy, Parameters, {});
  }

  ASTContext &Ctx;
  unsigned Count;
  QualType Deduced;
  llvm::SetVector<QualType> Signatures;
};

/// The operators that are no members: those at the top level, and those that ADL would find.
Decls freeOperators(Frontend &F, StringRef Name, const json::Array &Operands) {
  Sema &S = F.sema();
  Decls Found = lookUp(S, S.Context.getTranslationUnitDecl(), Name);
  SmallVector<Expr *> Arguments;
  for (const json::Value &Id : Operands)
    Arguments.push_back(new (S.Context) OpaqueValueExpr(
        somewhere(S), F.results().typeOf(*Id.getAsInteger()), VK_LValue));
  ADLResult Associated;
  S.ArgumentDependentLookup(nameOf(S.Context, Name), somewhere(S), Arguments, Associated);
  llvm::append_range(Found, Associated);
  return Found;
}

/// What braces or brackets after a type may hold, besides a constructor's arguments.
void addInitialisers(OverloadList &List, QualType T, unsigned Count) {
  const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
  if (!Class && Count <= 1)
    List.add({T});
  if (!Class || !Class->hasDefinition() || !Class->isAggregate())
    return;
  SmallVector<QualType> Parts;
  for (const CXXBaseSpecifier &Base : Class->bases())
    Parts.push_back(Base.getType());
  for (const FieldDecl *Field : Class->fields())
    Parts.push_back(Field->getType());
  if (Count <= Parts.size())
    List.add(Parts);
}

std::string declarationText(const NamedDecl *D) {
  PrintingPolicy Policy(D->getASTContext().getLangOpts());
  Policy.TerseOutput = Policy.PolishForDeclaration = Policy.CleanUglifiedParameters = true;
  Policy.AnonymousTagLocations = false;
  std::string Text;
  llvm::raw_string_ostream Out(Text);
  D->print(Out, Policy);
  return jsonText(Text);
}

/// Sema is not asked, since it would refuse a base that is `final`.
QualType derivedFrom(ASTContext &Context, QualType Base) {
  auto *Derived = cast<CXXRecordDecl>(Context.buildImplicitRecord("_Derived"));
  const CXXBaseSpecifier Specifier({}, /*V=*/false, /*BC=*/false, AS_public,
                                   Context.getTrivialTypeSourceInfo(Base), {});
  const CXXBaseSpecifier *Bases[] = {&Specifier};
  Derived->startDefinition();
  Derived->setBases(Bases, std::size(Bases));
  Derived->completeDefinition();
  return Context.getCanonicalTagType(Derived);
}

} // namespace

QualType generatedType(Frontend &F, const json::Object &Request) {
  if (const std::optional<int64_t> Base = Request.getInteger("base"))
    return derivedFrom(F.sema().Context,
                       QualType::getFromOpaquePtr(reinterpret_cast<void *>(*Base)));
  const QualType Subject = capturedType(F, Request);
  const std::optional<StringRef> Name = Request.getString("name");
  if (!Name)
    return Subject;
  const unsigned Count = *Request.getInteger("count");
  const bool IsMember = *Request.getBoolean("is_member");
  const bool IsOperator = *Request.getBoolean("is_operator");
  OverloadList List(F.sema(), Count);
  bool HasFunctions = false;
  if (IsMember || !IsOperator)
    for (const NamedDecl *D : lookUp(F.sema(), scopeOf(F, Request), *Name))
      if (const FunctionDecl *Function = D->getAsFunction()) {
        List.add(Function, IsMember);
        HasFunctions = true;
      }
  if (IsOperator)
    for (const NamedDecl *D : freeOperators(F, *Name, *Request.getArray("operands")))
      if (const FunctionDecl *Function = D->getUnderlyingDecl()->getAsFunction())
        List.add(Function, /*HasObject=*/false);

  const auto *Prototype = !Subject.isNull() && Subject->isFunctionPointerType()
                              ? Subject->getPointeeType()->getAs<FunctionProtoType>()
                              : nullptr;
  if (Name->empty()) {
    addInitialisers(List, Subject, Count);
  } else if (Prototype && !IsOperator) {
    SmallVector<QualType> Types{Subject};
    llvm::append_range(Types, Prototype->param_types());
    List.add(Types);
  } else if (!HasFunctions || IsOperator) {
    List.add({}); // Clang may yet find something: a rewritten comparison, or a callable variable.
  }
  return List.type();
}

json::Value lookUpName(Frontend &F, const json::Object &Request) {
  const StringRef Name = *Request.getString("name");
  DeclContext *Scope = scopeOf(F, Request);
  Preprocessor &PP = F.sema().PP;
  if (const MacroInfo *Macro = PP.getMacroInfo(PP.getIdentifierInfo(Name));
      Macro && Macro->isObjectLike() && Scope && Scope->isTranslationUnit())
    return json::Object{{"meaning", "macro"}, {"is_users", false}};
  const Decls Found = lookUp(F.sema(), Scope, Name);
  return json::Object{
      {"meaning", Found.empty() ? "nothing" : meaningOf(Found.front())},
      {"is_users", llvm::any_of(Found, [](const Decl *D) { return isInUserCode(D); })}};
}

json::Value listNames(Frontend &F, const json::Object &Request) {
  llvm::SetVector<StringRef> Names;
  auto Add = [&](const NamedDecl *D) {
    if (D->getIdentifier() && !isReservedInAllContexts(D->isReserved(F.sema().getLangOpts())) &&
        meaningOf(D->getUnderlyingDecl()) != "nothing")
      Names.insert(D->getName());
  };
  DeclContext *Scope = scopeOf(F, Request);
  if (Scope && Scope->isTranslationUnit()) {
    for (const Entity &E : F.catalog().entities()) {
      const NamedDecl *D = E.Live ? E.Decl : nullptr;
      // A namespace is no entity, but what it holds is.
      while (D && !D->getDeclContext()->getRedeclContext()->isTranslationUnit())
        D = dyn_cast<NamespaceDecl>(D->getDeclContext()->getRedeclContext());
      if (D)
        Add(D);
    }
  } else if (Scope) {
    forEachMember(Scope, Add);
  }
  return json::Array(Names);
}

json::Value listDeclarations(Frontend &F, const json::Object &Request) {
  const StringRef Name = *Request.getString("name");
  DeclContext *Scope = scopeOf(F, Request);
  Decls Found;
  if (Name != "*")
    Found = lookUp(F.sema(), Scope, Name);
  else if (Scope)
    forEachMember(Scope, [&](NamedDecl *D) { Found.push_back(D); });
  if (Name.starts_with("operator") && !nameOf(F.sema().Context, Name).isIdentifier() && Scope &&
      !Scope->isFileContext())
    for (NamedDecl *D : freeOperators(F, Name, json::Array{*Request.getInteger("type")}))
      if (isInUserCode(D) && !llvm::is_contained(Found, D))
        Found.push_back(D);
  llvm::stable_sort(Found, [&](const Decl *A, const Decl *B) {
    return A->getLocation().getRawEncoding() < B->getLocation().getRawEncoding();
  });
  json::Array Answer;
  for (const NamedDecl *D : Found)
    if (const FunctionDecl *Function = D->getAsFunction();
        !Function || !(Function->isDeleted() || Function->isImplicit()))
      Answer.push_back(json::Array{declarationText(D), jsonText(commentOn(D))});
  return Answer;
}

json::Value describeClass(Frontend &F, const json::Object &Request) {
  Sema &S = F.sema();
  const QualType T = capturedType(F, Request);
  TagDecl *Tag = definitionOf(S, T);
  json::Array Fields, Enumerators;
  if (Tag)
    forEachMember(Tag, [&](NamedDecl *D) {
      if (isa<FieldDecl>(D))
        Fields.push_back(D->getName());
      else if (auto *Constant = dyn_cast<EnumConstantDecl>(D); Constant && Tag->isEnum())
        Enumerators.push_back(json::Array{D->getName(), toString(Constant->getInitVal(), 10)});
    });
  const auto *Class = dyn_cast_or_null<CXXRecordDecl>(Tag);
  const bool HasArrow = T->isPointerType() ? definitionOf(S, T->getPointeeType()) != nullptr
                                           : !lookUp(S, Tag, "operator->").empty();
  return json::Object{
      {"name", jsonText(spellType(S.Context, T))}, {"fields", std::move(Fields)},
      {"enumerators", std::move(Enumerators)},     {"is_aggregate", Class && Class->isAggregate()},
      {"is_pointer", T->isPointerType()},          {"has_arrow", HasArrow}};
}

} // namespace livecxx
