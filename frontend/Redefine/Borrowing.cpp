#include "Redefine/Borrowing.h"

using namespace clang;

namespace livecxx {
namespace {

using TypeSet = llvm::SmallPtrSet<const Type *, 16>;

const Type *bare(QualType T) {
  return T.getCanonicalType()->getBaseElementTypeUnsafe()->getUnqualifiedDesugaredType();
}

const CXXRecordDecl *definedClass(const Type *T) {
  const CXXRecordDecl *Class = T->getAsCXXRecordDecl();
  return Class && (Class = Class->getDefinition()) && !Class->isInvalidDecl() ? Class : nullptr;
}

/// A class that wrote a destructor, or a standard one that has any, owns what it points at.
bool isOwner(const CXXRecordDecl *Class) {
  return !Class->hasTrivialDestructor() &&
         (Class->isInStdNamespace() ||
          (Class->hasUserDeclaredDestructor() && !Class->getDestructor()->isDefaulted()));
}

SmallVector<QualType> partsOf(const CXXRecordDecl *Class) {
  SmallVector<QualType> Parts;
  for (const FieldDecl *Field : Class->fields())
    Parts.push_back(Field->getType());
  for (const CXXBaseSpecifier &Base : Class->bases())
    Parts.push_back(Base.getType());
  return Parts;
}

/// What a container has on the heap shows in its template arguments, better than in its fields.
SmallVector<QualType> elementsOf(const CXXRecordDecl *Class) {
  SmallVector<QualType> Elements;
  auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Class);
  if (!Instance || !isOwner(Class))
    return Elements;
  for (const TemplateArgument &Given : Instance->getTemplateArgs().asArray())
    for (const TemplateArgument &Argument :
         Given.getKind() == TemplateArgument::Pack ? Given.pack_elements() : ArrayRef(Given))
      if (Argument.getKind() == TemplateArgument::Type)
        Elements.push_back(Argument.getAsType());
  return Elements;
}

bool holdsAddress(QualType T, bool Owning) {
  if (T->isReferenceType() || (!Owning && bare(T)->isPointerType()))
    return true;
  const CXXRecordDecl *Class = definedClass(bare(T));
  return Class && llvm::any_of(partsOf(Class), [&](QualType Part) {
           return holdsAddress(Part, Owning || isOwner(Class));
         });
}

void collectOwned(QualType T, bool Owning, TypeSet &Owned) {
  const Type *Bare = bare(T);
  if (Owning && Bare->isPointerType())
    collectOwned(Bare->getPointeeType(), false, Owned);
  const CXXRecordDecl *Class = definedClass(Bare);
  if (!Owned.insert(Bare).second || !Class)
    return;
  for (QualType Part : partsOf(Class))
    collectOwned(Part, Owning || isOwner(Class), Owned);
  for (QualType Element : elementsOf(Class))
    collectOwned(Element, false, Owned);
}

bool mayPointAt(const Type *Pointee, const Type *Object) {
  const CXXRecordDecl *Base = definedClass(Pointee), *Derived = definedClass(Object);
  return Pointee == Object || (Base && Derived && Derived->isDerivedFrom(Base));
}

/// Searches a type for pointers to `Whole`, or to any of `Parts`.
struct RoomFinder {
  const Type *Whole;
  bool IsConst = false;
  TypeSet Parts = {}, Seen = {};

  Room in(QualType T, bool Owning = false) {
    const Type *Bare = bare(T);
    Room Found = Room::None;
    if (Bare->isPointerOrReferenceType())
      Found = inPointerTo(Bare->getPointeeType(), Owning);
    else if (const CXXRecordDecl *Class = definedClass(Bare); Class && Seen.insert(Bare).second)
      Found = inClass(Class, Owning || isOwner(Class));
    return T->isArrayType() ? many(Found) : Found;
  }

  Room inPointerTo(QualType Pointee, bool Owning) {
    const Type *Bare = bare(Pointee);
    auto IsMeant = [&](const Type *Part) { return Bare->isVoidType() || mayPointAt(Bare, Part); };
    if ((mayPointAt(Bare, Whole) && (!IsConst || Pointee.isConstQualified())) ||
        (!Owning && llvm::any_of(Parts, IsMeant)))
      return Room::One;
    return many(in(Pointee));
  }

  Room inClass(const CXXRecordDecl *Class, bool Owning) {
    Room Most = Room::None;
    for (QualType Element : elementsOf(Class))
      Most = std::max(Most, many(in(Element)));
    // A `std::vector<T>` points at a `T`, but only ever at its own.
    if (!(Class->isInStdNamespace() && isOwner(Class)))
      for (QualType Part : partsOf(Class))
        Most = std::max(Most, in(Part, Owning));
    return Most;
  }

  static Room many(Room Each) { return Each == Room::None ? Room::None : Room::Many; }
};

/// Whether a `T` has in itself a pointer to a `Target`, as a `std::unique_lock` has to its mutex.
bool hasPointerTo(QualType T, const Type *Target) {
  if (bare(T)->isPointerOrReferenceType())
    return mayPointAt(bare(bare(T)->getPointeeType()), Target);
  const CXXRecordDecl *Class = definedClass(bare(T));
  return Class &&
         llvm::any_of(partsOf(Class), [&](QualType Part) { return hasPointerTo(Part, Target); });
}

/// Whether `S` names `V` as it runs, and not only to copy it. The body of a lambda runs later, and
/// follows a new `V`.
bool namesNow(const Stmt *S, const VarDecl *V) {
  if (auto *Use = dyn_cast_or_null<DeclRefExpr>(S))
    return Use->getDecl()->getDeclName() == V->getDeclName();
  if (auto *Made = dyn_cast_or_null<CXXConstructExpr>(S);
      Made && Made->getConstructor()->isCopyOrMoveConstructor() &&
      V->getASTContext().hasSameUnqualifiedType(Made->getType(), V->getType()))
    return false;
  auto *Lambda = dyn_cast_or_null<LambdaExpr>(S);
  return S && llvm::any_of(S->children(), [&](const Stmt *Child) {
           return !(Lambda && Child == Lambda->getBody()) && namesNow(Child, V);
         });
}

/// Whether `V` is made as in `Statement query(database)`, by a constructor that asks for `Other`
/// itself and not for its value.
bool isAttachedTo(const VarDecl *V, const VarDecl *Other) {
  auto *Made =
      dyn_cast_or_null<CXXConstructExpr>(V->hasInit() ? V->getInit()->IgnoreImplicit() : nullptr);
  if (!Made || Made->getConstructor()->getPrimaryTemplate() ||
      Made->getConstructor()->isCopyOrMoveConstructor())
    return false;
  return llvm::any_of(Made->arguments(), [&](const Expr *Argument) {
    const Expr *Named = Argument->IgnoreParenImpCasts();
    if (auto *Unary = dyn_cast<UnaryOperator>(Named); Unary && Unary->getOpcode() == UO_AddrOf)
      Named = Unary->getSubExpr();
    else if (!Argument->isLValue() || Argument->getType().isConstQualified())
      return false;
    auto *Use = dyn_cast<DeclRefExpr>(Named);
    return Use && Use->getDecl()->getDeclName() == Other->getDeclName();
  });
}

} // namespace

bool isBorrower(QualType T) { return holdsAddress(T, /*Owning=*/false); }

Room roomForPartsOf(QualType Holder, QualType Owner) {
  RoomFinder Finder{bare(Owner)};
  collectOwned(Owner, /*Owning=*/false, Finder.Parts);
  return Finder.in(Holder);
}

Room roomFor(QualType Holder, QualType Target) {
  return RoomFinder{bare(Target), Target.isConstQualified()}.in(Holder);
}

bool hidesTypes(QualType Holder) {
  TypeSet Parts;
  collectOwned(Holder, /*Owning=*/true, Parts);
  return llvm::any_of(Parts, [](const Type *Part) {
    const CXXRecordDecl *Class = definedClass(Part);
    return Class && Class->isInStdNamespace() && Class->getIdentifier() &&
           llvm::is_contained({"function", "move_only_function", "any"}, Class->getName());
  });
}

bool mayPointInto(const VarDecl *V, const VarDecl *Other) {
  if (!namesNow(V->getAnyInitializer(), Other))
    return false;
  const Type *Lender = bare(Other->getType());
  return isBorrower(V->getType()) ||
         (definedClass(Lender) && (hasPointerTo(V->getType(), Lender) || isAttachedTo(V, Other) ||
                                   roomForPartsOf(V->getType(), Other->getType()) != Room::None));
}

} // namespace livecxx
