// Describes how types lie in memory, so that the kernel can read values.

#include "Query/Printers.h"
#include "Query/Queries.h"
#include "Query/TypeNamePrinter.h"

#include "llvm/ADT/StringSet.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

/// One pointer can lead to all the types of a large library. Past this many, the kernel asks
/// again for those that a value really reaches.
constexpr size_t MaxTypes = 200;

/// `std::vector` for each of its specializations.
std::string templateName(const NamedDecl *D) {
  std::string Name = D->getNameAsString();
  for (const DeclContext *DC = D->getDeclContext(); DC; DC = DC->getParent())
    if (const auto *Scope = dyn_cast<NamedDecl>(DC); Scope && !DC->isInlineNamespace())
      Name = Scope->getNameAsString() + "::" + Name;
  return Name;
}

StringRef floatFormat(const llvm::fltSemantics &Semantics) {
  switch (llvm::APFloat::SemanticsToEnum(Semantics)) {
  case llvm::APFloat::S_IEEEhalf:
    return "half";
  case llvm::APFloat::S_BFloat:
    return "bfloat";
  case llvm::APFloat::S_IEEEsingle:
    return "single";
  case llvm::APFloat::S_IEEEdouble:
    return "double";
  case llvm::APFloat::S_x87DoubleExtended:
    return "extended";
  default:
    return "quad";
  }
}

class Describer {
public:
  Describer(Sema &S, const PrinterTracker &Printers, AbiTags &Tags, const json::Object &Request)
      : S(S), Printers(Printers), Tags(Tags), Ctx(S.Context), Mangler(Ctx.createMangleContext()),
        LastingTypes(Ctx.getTypes().size()), NextPassingId(*Request.getInteger("passing")),
        IsForCalls(Request.get("code")) {
    for (const json::Value &Name : *Request.getArray("known"))
      Known.insert(*Name.getAsString());
  }

  QualType find(const ResultCapture &Results, const json::Object &Request) {
    if (auto Id = Request.getInteger("capture"))
      return Results.typeOf(*Id);
    if (auto Name = Request.getString("rtti"))
      return findByRttiName(*Name);
    return QualType::getFromOpaquePtr(reinterpret_cast<void *>(*Request.getInteger("type")));
  }

  json::Array describeFrom(QualType Root) {
    json::Array Answer;
    refer(Root);
    for (size_t I = 0; I < Ids.size(); ++I)
      if (auto [T, Id] = Ids.begin()[I]; I < MaxTypes || Id < 0)
        Answer.push_back(describe(QualType(T, 0), Id));
    return Answer;
  }

private:
  std::string rttiName(QualType T) {
    std::string Name;
    llvm::raw_string_ostream Out(Name);
    AbiTags::ManglingScope Mangling(Tags);
    Mangler->mangleCXXRTTIName(T, Out);
    return Name.substr(StringRef("_ZTS").size());
  }

  QualType findByRttiName(StringRef Name) {
    // By index: looking at a class may load more types from the precompiled header.
    for (size_t I = Ctx.getTypes().size(); I-- > 0;) {
      const auto *Candidate = dyn_cast<RecordType>(Ctx.getTypes()[I]);
      if (!Candidate || !Candidate->isCanonicalUnqualified() || Candidate->isDependentType())
        continue;
      const CXXRecordDecl *Record = Candidate->getAsCXXRecordDecl();
      if (Record && Record->hasDefinition() && Name.contains(Record->getName()) &&
          Record->isDynamicClass() && rttiName(QualType(Candidate, 0)) == Name)
        return QualType(Candidate, 0);
    }
    return {};
  }

  /// Queues a type, and gives its id. The pointer to a type that this fork made or loaded means
  /// nothing to the next fork, so such a type gets a negative id that is never used again.
  int64_t refer(QualType T) {
    const Type *Canonical = T.getCanonicalType().getTypePtr();
    auto [Entry, IsNew] = Ids.try_emplace(Canonical, reinterpret_cast<int64_t>(Canonical));
    if (IsNew && llvm::is_contained(ArrayRef(Ctx.getTypes()).drop_front(LastingTypes), Canonical))
      Entry->second = NextPassingId--;
    return Entry->second;
  }

  json::Object describe(QualType T, int64_t Id) {
    json::Object Out{{"id", Id}, {"name", spellType(Ctx, T)}, {"category", "opaque"}};
    if (T->isFunctionType()) {
      Out["category"] = "function";
      if (IsForCalls)
        addSignature(T->castAs<FunctionType>(), Out);
      return Out;
    }
    if (T->isIncompleteType() || T->isSizelessType())
      return Out;
    TypeInfoChars Info = Ctx.getTypeInfoInChars(T);
    Out["size"] = Info.Width.getQuantity();
    Out["align"] = Info.Align.getQuantity();
    Out["category"] = addDetails(T, Out);
    if (const TagDecl *Tag = T->getAsTagDecl(); Tag && Id > 0 && mayHavePrinter(Tag))
      Out["printers"] = findPrinters(S, Printers, T, Known.contains(templateName(Tag)));
    return Out;
  }

  void addSignature(const FunctionType *Function, json::Object &Out) {
    const auto *Prototype = dyn_cast<FunctionProtoType>(Function);
    json::Array Parameters;
    for (QualType Parameter : Prototype ? Prototype->param_types() : ArrayRef<QualType>())
      Parameters.push_back(refer(Parameter));
    Out["parameters"] = std::move(Parameters);
    Out["is_variadic"] = !Prototype || Prototype->isVariadic();
    Out["target"] = refer(Function->getReturnType());
  }

  /// The search is slow, and most of the types in a description are the library's inner parts.
  bool mayHavePrinter(const TagDecl *Tag) {
    if (!isLibraryDecl(Tag))
      return Ctx.getLangOpts().CPlusPlus;
    const auto *Record = dyn_cast<CXXRecordDecl>(Tag);
    bool IsInner =
        !Tag->getIdentifier() || (Tag->getName().starts_with("_") && Tag->getName() != "_Expr");
    bool IsView = Tag->getName().ends_with("_view");
    return Record && (IsView || (!IsInner && !Record->isEmpty()));
  }

  StringRef addDetails(QualType T, json::Object &Out) {
    if (const RecordDecl *Record = T->getAsRecordDecl()) {
      if (Record->isInvalidDecl())
        return "opaque";
      addRecord(Record->getDefinition(), Out);
      return Record->isUnion() ? "union" : "record";
    }
    if (T->isIntegralOrEnumerationType())
      return addIntegral(T, Out);
    if (T->isRealFloatingType()) {
      Out["format"] = floatFormat(Ctx.getFloatTypeSemantics(T));
      return "float";
    }
    if (T->isNullPtrType())
      return "nullptr";
    auto LeadsTo = [&](QualType Target, StringRef Category) {
      Out["target"] = refer(Target);
      if (IsForCalls)
        Out["to_const"] = Target.isConstant(Ctx);
      return Category;
    };
    if (const auto *Member = T->getAs<MemberPointerType>()) {
      Out["owner"] = refer(Ctx.getCanonicalTagType(Member->getMostRecentCXXRecordDecl()));
      return LeadsTo(Member->getPointeeType(), "member_pointer");
    }
    if (T->isPointerType() && !Ctx.getLangOpts().CPlusPlus)
      Out["null"] = "NULL";
    if (T->isPointerOrReferenceType())
      return LeadsTo(T->getPointeeType(), T->isPointerType() ? "pointer" : "reference");
    if (const auto *Array = Ctx.getAsConstantArrayType(T)) {
      Out["count"] = Array->getZExtSize();
      return LeadsTo(Array->getElementType(), "array");
    }
    if (const auto *Array = Ctx.getAsVariableArrayType(T); Array && IsForCalls)
      return LeadsTo(Array->getElementType(), "array");
    if (const auto *Vector = T->getAs<VectorType>()) {
      Out["count"] = Vector->getNumElements();
      return LeadsTo(Vector->getElementType(), "vector");
    }
    if (const auto *Complex = T->getAs<ComplexType>())
      return LeadsTo(Complex->getElementType(), "complex");
    if (const auto *Atomic = T->getAs<AtomicType>())
      return LeadsTo(Atomic->getValueType(), "atomic");
    return "opaque";
  }

  StringRef addIntegral(QualType T, json::Object &Out) {
    Out["signed"] = T->isSignedIntegerOrEnumerationType();
    if (T->isBitIntType())
      Out["bits"] = Ctx.getIntWidth(T);
    if (const EnumDecl *Enum = T->getAsEnumDecl()) {
      json::Array Enumerators;
      // As text: an enumerator may have 128 bits.
      for (const EnumConstantDecl *Constant : Enum->enumerators())
        Enumerators.push_back(
            json::Array{Constant->getNameAsString(), llvm::toString(Constant->getInitVal(), 10)});
      Out["enumerators"] = std::move(Enumerators);
      // Then its name does not qualify those of its enumerators.
      Out["anonymous"] = !Enum->hasNameForLinkage() || !Ctx.getLangOpts().CPlusPlus;
      return "enum";
    }
    if (T->isBooleanType())
      return "bool";
    // `signed char` and `unsigned char` are nearly always int8_t and uint8_t.
    bool IsSmallInteger = T == Ctx.SignedCharTy || T == Ctx.UnsignedCharTy;
    return T->isAnyCharacterType() && !IsSmallInteger ? "character" : "integer";
  }

  void addRecord(const RecordDecl *Record, json::Object &Out) {
    const ASTRecordLayout &Layout = Ctx.getASTRecordLayout(Record);
    Out["template"] = templateName(Record);
    Out["fields"] = fields(Record, Layout);
    if (const auto *Class = dyn_cast<CXXRecordDecl>(Record))
      addClass(Class, Layout, Out);
  }

  void addClass(const CXXRecordDecl *Record, const ASTRecordLayout &Layout, json::Object &Out) {
    if (Record->isDynamicClass())
      Out["rtti"] = rttiName(Ctx.getCanonicalTagType(Record));

    json::Array Bases, VirtualBases;
    auto Part = [&](const CXXBaseSpecifier &Base, CharUnits Offset) {
      return json::Object{{"type", refer(Base.getType())}, {"offset", Ctx.toBits(Offset)}};
    };
    for (const CXXBaseSpecifier &Base : Record->bases())
      if (!Base.isVirtual())
        Bases.push_back(
            Part(Base, Layout.getBaseClassOffset(Base.getType()->getAsCXXRecordDecl())));
    for (const CXXBaseSpecifier &Base : Record->vbases())
      VirtualBases.push_back(
          Part(Base, Layout.getVBaseClassOffset(Base.getType()->getAsCXXRecordDecl())));
    Out["bases"] = std::move(Bases);
    Out["virtual_bases"] = std::move(VirtualBases);

    if (Known.contains(templateName(Record)))
      addTemplateDetails(Record, Out);
  }

  json::Array fields(const RecordDecl *Record, const ASTRecordLayout &Layout) {
    llvm::DenseMap<const FieldDecl *, StringRef> Captured;
    if (Record->isLambda()) {
      llvm::DenseMap<const ValueDecl *, FieldDecl *> Captures;
      FieldDecl *This = nullptr;
      cast<CXXRecordDecl>(Record)->getCaptureFields(Captures, This);
      Captured[This] = "this";
      for (auto [Variable, Field] : Captures)
        Captured[Field] = Variable->getName();
    }
    json::Array Fields;
    for (const FieldDecl *Field : Record->fields()) {
      if (Field->isUnnamedBitField())
        continue;
      json::Object Out{{"name", Captured.lookup_or(Field, Field->getName()).str()},
                       {"type", refer(Field->getType())},
                       {"offset", Layout.getFieldOffset(Field->getFieldIndex())}};
      if (Field->isBitField())
        Out["width"] = Field->getBitWidthValue();
      if (IsForCalls)
        Out["is_const"] = Field->getType().isConstant(Ctx);
      Fields.push_back(std::move(Out));
    }
    return Fields;
  }

  /// What a reader needs beyond the fields: the template's arguments, and the element type.
  void addTemplateDetails(const CXXRecordDecl *Record, json::Object &Out) {
    json::Array Types, Numbers;
    if (const auto *Specialization = dyn_cast<ClassTemplateSpecializationDecl>(Record))
      for (const TemplateArgument &One : flatArguments(Specialization)) {
        if (One.getKind() == TemplateArgument::Type)
          Types.push_back(refer(One.getAsType()));
        else if (One.getKind() == TemplateArgument::Integral)
          Numbers.push_back(llvm::toString(One.getAsIntegral(), 10));
      }
    Out["arguments"] = std::move(Types);
    Out["numbers"] = std::move(Numbers);
    if (auto *Element = Record->lookup(&Ctx.Idents.get("value_type")).find_first<TypedefNameDecl>())
      Out["target"] = refer(Element->getUnderlyingType());
  }

  Sema &S;
  const PrinterTracker &Printers;
  AbiTags &Tags;
  ASTContext &Ctx;
  std::unique_ptr<MangleContext> Mangler;
  size_t LastingTypes;
  int64_t NextPassingId;
  /// Whether Python is to pass values of these types to C, and not only to read them.
  bool IsForCalls;
  llvm::StringSet<> Known;
  llvm::MapVector<const Type *, int64_t> Ids;
};

} // namespace

json::Value describeTypes(Frontend &F, const json::Object &Request) {
  Describer Types(F.sema(), F.printers(), F.abiTags(), Request);
  if (std::optional<StringRef> Code = Request.getString("code")) {
    const auto *Pointer = dyn_cast_or_null<TypedefNameDecl>(
        parseProbe(F, "typedef __typeof__(" + *Code + ") *__livecxx_probe;"));
    return Pointer ? Types.describeFrom(Pointer->getUnderlyingType()) : json::Array();
  }
  F.sema().getDiagnostics().setSuppressAllDiagnostics(true);
  QualType Root = Types.find(F.results(), Request);
  return Root.isNull() ? json::Array() : Types.describeFrom(Root);
}

} // namespace livecxx
