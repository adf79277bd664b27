// Gives a type's size and the offsets of its members, for `%type` and `%layout`.

#include "Basic/JSON.h"
#include "Query/Queries.h"
#include "Query/TypeNamePrinter.h"

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

/// Lists the parts of an object, with those of its bases in place.
class MemberLister {
public:
  explicit MemberLister(ASTContext &Ctx) : Ctx(Ctx) {}

  json::Array list(const RecordDecl *Record) {
    const auto *Class = dyn_cast<CXXRecordDecl>(Record);
    if (!Class) {
      addFields(Record, 0, 0);
      return std::move(Members);
    }
    addParts(Class, 0, 0);
    const ASTRecordLayout &Layout = Ctx.getASTRecordLayout(Class);
    for (const CXXBaseSpecifier &Virtual : Class->vbases()) {
      const CXXRecordDecl *Base = Virtual.getType()->getAsCXXRecordDecl();
      addBase(Virtual, Ctx.toBits(Layout.getVBaseClassOffset(Base)), 0);
    }
    return std::move(Members);
  }

private:
  void addParts(const CXXRecordDecl *Class, uint64_t Offset, unsigned Depth) {
    const ASTRecordLayout &Layout = Ctx.getASTRecordLayout(Class);
    if (Layout.hasOwnVFPtr())
      add(Offset, Ctx.getTypeSize(Ctx.VoidPtrTy), Depth, "(vtable pointer)");
    for (const CXXBaseSpecifier &Direct : Class->bases())
      if (!Direct.isVirtual()) {
        const CXXRecordDecl *Base = Direct.getType()->getAsCXXRecordDecl();
        addBase(Direct, Offset + Ctx.toBits(Layout.getBaseClassOffset(Base)), Depth);
      }
    addFields(Class, Offset, Depth);
  }

  void addFields(const RecordDecl *Record, uint64_t Offset, unsigned Depth) {
    const ASTRecordLayout &Layout = Ctx.getASTRecordLayout(Record);
    for (const FieldDecl *Field : Record->fields()) {
      if (Field->isUnnamedBitField())
        continue;
      const uint64_t Size = Field->isBitField()      ? Field->getBitWidthValue()
                            : Field->isZeroSize(Ctx) ? 0
                                                     : Ctx.getTypeSize(Field->getType());
      add(Offset + Layout.getFieldOffset(Field->getFieldIndex()), Size, Depth,
          spellType(Ctx, Field->getType()) + " " + Field->getName());
    }
  }

  void addBase(const CXXBaseSpecifier &Base, uint64_t Offset, unsigned Depth) {
    add(Offset, 0, Depth,
        spellType(Ctx, Base.getType()) + (Base.isVirtual() ? " (virtual base)" : " (base)"));
    addParts(Base.getType()->getAsCXXRecordDecl(), Offset, Depth + 1);
  }

  void add(uint64_t Offset, uint64_t Size, unsigned Depth, const Twine &Text) {
    Members.push_back(json::Object{
        {"offset", Offset}, {"size", Size}, {"depth", Depth}, {"text", jsonText(Text.str())}});
  }

  ASTContext &Ctx;
  json::Array Members;
};

} // namespace

json::Value layOut(Frontend &F, const json::Object &Request) {
  // Unlike decltype, __typeof__ takes a type too.
  const auto *Alias = dyn_cast_or_null<TypedefNameDecl>(parseProbe(
      F, "typedef __typeof__(" + Request.getString("code").value_or("") + "\n) __livecxx_probe;"));
  if (!Alias)
    return nullptr;
  Sema &S = F.sema();
  ASTContext &Ctx = S.getASTContext();
  QualType T = Alias->getUnderlyingType();
  if (const auto *OfExpression = dyn_cast<TypeOfExprType>(T);
      OfExpression && S.getLangOpts().CPlusPlus)
    T = S.getDecltypeForExpr(OfExpression->getUnderlyingExpr()->IgnoreParens());

  json::Object Answer{{"type", jsonText(spellType(Ctx, T))}};
  T = T.getNonReferenceType();
  if (T->isObjectType() && S.isCompleteType(Alias->getLocation(), T)) {
    const RecordDecl *Class = T->getAsRecordDecl();
    if (Class && Class->isInvalidDecl())
      return Answer;
    Answer["size"] = Ctx.getTypeSizeInChars(T).getQuantity();
    Answer["align"] = Ctx.getTypeAlignInChars(T).getQuantity();
    Answer["members"] = Class ? MemberLister(Ctx).list(Class) : json::Array();
  }
  return Answer;
}

} // namespace livecxx
