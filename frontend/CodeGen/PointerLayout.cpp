#include "CodeGen/PointerLayout.h"

using namespace clang;

namespace livecxx {
namespace {

// As in executor/runtime/pointers.cpp.
enum Kind : uint64_t { Pointers, SharedPointer, Vector, Array };
enum Target : uint64_t { Leaf, Unknown, FirstLayout };
constexpr uint64_t Word = 8;

const CXXRecordDecl *classOf(QualType T) {
  const CXXRecordDecl *Class = T->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return Class && (Class = Class->getDefinition()) && !Class->isInvalidDecl() ? Class : nullptr;
}

/// A struct or union of C, which is no class.
const RecordDecl *plainStructOf(QualType T) {
  const RecordDecl *Record = T->getAsRecordDecl();
  return Record && !isa<CXXRecordDecl>(Record) ? Record : nullptr;
}

bool isStandard(const CXXRecordDecl *Class, std::initializer_list<StringRef> Names) {
  return Class && Class->isInStdNamespace() && Class->getIdentifier() &&
         llvm::is_contained(Names, Class->getName());
}

bool hasMember(const CXXRecordDecl *Class, StringRef Name) {
  return !Class->lookup(&Class->getASTContext().Idents.get(Name)).empty();
}

bool hasOwnDestructor(const CXXRecordDecl *Class) {
  return Class->hasUserDeclaredDestructor() && Class->getDestructor()->isUserProvided();
}

bool isStream(const CXXRecordDecl *Class) {
  return !Class->forallBases(
      [](const CXXRecordDecl *Base) { return !isStandard(Base, {"ios_base", "basic_streambuf"}); });
}

/// A standard container or string.
bool isContainer(const CXXRecordDecl *Class) {
  return Class->isInStdNamespace() && hasMember(Class, "allocator_type") &&
         hasMember(Class, "value_type") && isa<ClassTemplateSpecializationDecl>(Class);
}

/// A standard class that is nothing more than the objects of its template arguments.
bool isHolder(const CXXRecordDecl *Class) {
  return isContainer(Class) ||
         isStandard(Class, {"unique_ptr", "shared_ptr", "weak_ptr", "optional", "variant",
                            "expected", "pair", "tuple", "array", "valarray", "stack", "queue",
                            "priority_queue", "flat_map", "flat_set", "allocator"});
}

/// The objects in one of `Class`. Of a standard holder, its arguments say that better than its
/// fields.
SmallVector<QualType> partsOf(const CXXRecordDecl *Class) {
  SmallVector<QualType> Parts;
  if (auto *Instance = dyn_cast<ClassTemplateSpecializationDecl>(Class);
      Instance && isHolder(Class)) {
    for (const TemplateArgument &Given : Instance->getTemplateArgs().asArray())
      for (const TemplateArgument &Argument :
           Given.getKind() == TemplateArgument::Pack ? Given.pack_elements() : ArrayRef(Given))
        if (Argument.getKind() == TemplateArgument::Type)
          Parts.push_back(Argument.getAsType());
    return Parts;
  }
  for (const FieldDecl *Field : Class->fields())
    Parts.push_back(Field->getType());
  for (const CXXBaseSpecifier &Base : Class->bases())
    Parts.push_back(Base.getType());
  return Parts;
}

enum class Search { Found, Skip, Descend };

/// Whether `Test` finds `T` or any of its parts, at any depth.
bool anyPart(QualType T, llvm::function_ref<Search(QualType)> Test) {
  llvm::SmallPtrSet<const CXXRecordDecl *, 16> Seen;
  for (SmallVector<QualType> Work{T}; !Work.empty();) {
    QualType Part = Work.pop_back_val();
    while (const ArrayType *Elements = Part->getAsArrayTypeUnsafe())
      Part = Elements->getElementType();
    Part = Part->isAtomicType() ? Part.getAtomicUnqualifiedType() : Part;
    const Search Outcome = Test(Part);
    if (Outcome == Search::Found)
      return true;
    if (const CXXRecordDecl *Class = classOf(Part);
        Outcome == Search::Descend && Class && Seen.insert(Class).second)
      llvm::append_range(Work, partsOf(Class));
    if (const RecordDecl *Struct = plainStructOf(Part); Struct && Outcome == Search::Descend)
      for (const FieldDecl *Field : Struct->fields())
        Work.push_back(Field->getType());
  }
  return false;
}

bool isAddress(QualType T) {
  return T->isPointerOrReferenceType() || T->isMemberFunctionPointerType();
}

/// A class that is not defined may hold anything, unless it is a standard one that was never
/// instantiated, such as a container's `char_traits`.
bool isOpaque(QualType T) {
  const CXXRecordDecl *Declared = T->getAsCXXRecordDecl();
  return T->isVoidType() || (plainStructOf(T) && T->isIncompleteType()) ||
         (Declared && (classOf(T) ? classOf(T)->isDynamicClass() : !Declared->isInStdNamespace()));
}

bool mayBorrow(QualType T) {
  return anyPart(T, [](QualType Part) {
    return isAddress(Part) || isOpaque(Part) ? Search::Found : Search::Descend;
  });
}

bool hasAnyPointer(QualType T) { return mayBorrow(T) || T.isDestructedType(); }

enum class Purpose { Borrowing, Owning };

class LayoutBuilder {
public:
  LayoutBuilder(ASTContext &Context, Purpose For) : Context(Context), For(For) {}

  PointerLayout build(QualType T) {
    if (!matters(T))
      return {};
    layoutOf(T, {});
    if (Layouts.front().Entries.empty())
      return {};
    std::vector<uint64_t> Starts{0};
    for (const Layout &Each : Layouts)
      Starts.push_back(Starts.back() + 2 + 4 * Each.Entries.size());
    PointerLayout Table;
    for (const Layout &Each : Layouts) {
      llvm::append_values(Table, Each.Size, Each.Entries.size());
      for (const Entry &E : Each.Entries)
        llvm::append_values(Table, E.What, E.Offset, E.Size,
                            E.To < FirstLayout ? E.To : FirstLayout + Starts[E.To - FirstLayout]);
    }
    return Table;
  }

private:
  struct Entry {
    Kind What;
    uint64_t Offset, Size, To;
  };
  struct Layout {
    uint64_t Size;
    std::vector<Entry> Entries = {};
  };
  /// What the class around a part says of the pointers in that part.
  struct Enclosing {
    /// A destructor may free what they point at.
    bool Owns = false;
    /// They are a standard container's own, and this is the type of its elements.
    QualType Element = {};
  };

  bool matters(QualType T) const {
    return For == Purpose::Borrowing ? mayBorrow(T) : T.isDestructedType() != QualType::DK_none;
  }

  uint64_t sizeOf(QualType T) const {
    return T->isReferenceType() ? Word : Context.getTypeSizeInChars(T).getQuantity();
  }

  /// The target for a block of `T`s. A container's node is its links, and then an element.
  uint64_t layoutOf(QualType T, Enclosing Around, bool IsNode = false) {
    auto [Known, IsNew] =
        Indexes.try_emplace({T.getCanonicalType(), Around.Element}, Layouts.size());
    const size_t Index = Known->second;
    if (IsNew) {
      Layouts.push_back({sizeOf(T)});
      add(Index, 0, T, Around);
      if (IsNode) {
        const uint64_t Offset =
            llvm::alignTo(sizeOf(T), Context.getTypeAlignInChars(Around.Element).getQuantity());
        Layouts[Index].Size = Offset + sizeOf(Around.Element);
        add(Index, Offset, Around.Element, {});
      }
    }
    return FirstLayout + Index;
  }

  uint64_t elementsOf(QualType T) {
    if (isOpaque(T) || T->isIncompleteType())
      return Unknown;
    return matters(T) ? layoutOf(T, {}) : Leaf;
  }

  /// How to read the block that a pointer to a `Pointee` leads to.
  uint64_t targetOf(QualType Pointee, Enclosing Around) {
    if (!Around.Element.isNull()) {
      const CXXRecordDecl *Class = classOf(Pointee);
      if (Context.hasSameUnqualifiedType(Pointee, Around.Element))
        return elementsOf(Pointee);
      if (Pointee->isPointerType())
        return layoutOf(Pointee, Around);
      if (Class && Class->getIdentifier() && Class->getName().ends_with("_node_base") &&
          !Around.Element->isIncompleteType())
        return layoutOf(Pointee, Around, /*IsNode=*/true);
    }
    // It may point at a larger class than it says, so every word there counts.
    return (For == Purpose::Borrowing ? mayBorrow(Pointee) : hasAnyPointer(Pointee)) ? Unknown
                                                                                     : Leaf;
  }

  void append(size_t Index, Entry E) { Layouts[Index].Entries.push_back(E); }

  void add(size_t Index, uint64_t Offset, QualType T, Enclosing Around) {
    T = T->isAtomicType() ? T.getAtomicUnqualifiedType() : T;
    if (!Around.Owns && !matters(T))
      return;
    if (T->isMemberFunctionPointerType() || (T->isReferenceType() && For == Purpose::Owning)) {
      if (For == Purpose::Borrowing)
        append(Index, {Pointers, Offset, Word, Leaf});
    } else if (T->isPointerOrReferenceType()) {
      append(Index, {Pointers, Offset, Word, targetOf(T->getPointeeType(), Around)});
    } else if (const ConstantArrayType *Elements = Context.getAsConstantArrayType(T)) {
      const QualType Element = Context.getBaseElementType(Elements);
      if (Element->isPointerType())
        append(Index, {Pointers, Offset, sizeOf(T), targetOf(Element->getPointeeType(), Around)});
      else if (hasAnyPointer(Element))
        append(Index, Around.Owns ? Entry{Pointers, Offset, sizeOf(T), Unknown}
                                  : Entry{Array, Offset, sizeOf(T), layoutOf(Element, {})});
    } else if (const CXXRecordDecl *Class = classOf(T); Class && !T->isArrayType()) {
      addClass(Index, Offset, Class, Around);
    } else if (const RecordDecl *Struct = plainStructOf(T)) {
      addFields(Index, Offset, Struct, Around);
    }
  }

  void addFields(size_t Index, uint64_t Offset, const RecordDecl *Record, Enclosing Around) {
    for (const FieldDecl *Field : Record->fields())
      if (!Field->isBitField())
        add(Index, Offset + Context.getFieldOffset(Field) / CHAR_BIT, Field->getType(), Around);
  }

  void addClass(size_t Index, uint64_t Offset, const CXXRecordDecl *Class, Enclosing Around) {
    const uint64_t Size = sizeOf(Context.getCanonicalTagType(Class));
    // Nothing else may point into a stream's buffers, and a lock's mutex is not its own.
    const bool IsLock = isStandard(Class, {"unique_lock", "shared_lock"});
    if (isStream(Class) || IsLock) {
      if (For == Purpose::Borrowing)
        append(Index, {Pointers, Offset, Size, Leaf});
      return;
    }
    if (isStandard(Class, {"weak_ptr", "stop_source", "stop_token"}))
      return;
    if (isStandard(Class, {"shared_ptr"}))
      return append(Index, {SharedPointer, Offset, Size, targetOf(partsOf(Class).front(), {})});
    if (isStandard(Class, {"vector"}) && Size == 3 * Word)
      return append(Index, {Vector, Offset, Size, elementsOf(partsOf(Class).front())});
    if (isStandard(Class, {"function", "move_only_function", "any", "variant"}))
      return append(Index, {Pointers, Offset, Size, Unknown});

    if (isContainer(Class)) {
      auto *Element =
          Class->lookup(&Context.Idents.get("value_type")).find_first<TypedefNameDecl>();
      Around = {true, Element ? Element->getUnderlyingType().getCanonicalType() : QualType()};
    } else if (isStandard(Class, {"unique_ptr"}) && !partsOf(Class).front()->isArrayType()) {
      Around = {true, partsOf(Class).front()};
    } else if (hasOwnDestructor(Class) && For == Purpose::Owning) {
      Around.Owns = true;
    }
    const ASTRecordLayout &Record = Context.getASTRecordLayout(Class);
    if (Record.hasOwnVFPtr() && For == Purpose::Borrowing)
      append(Index, {Pointers, Offset, Word, Leaf});
    addFields(Index, Offset, Class, Around);
    // A virtual base lies where the most derived class puts it.
    if (Class->getNumVBases())
      append(Index, {Pointers, Offset, Size, Unknown});
    for (const CXXBaseSpecifier &Base : Class->bases())
      if (!Base.isVirtual())
        add(Index, Offset + Record.getBaseClassOffset(classOf(Base.getType())).getQuantity(),
            Base.getType(), Around);
  }

  ASTContext &Context;
  Purpose For;
  std::vector<Layout> Layouts;
  llvm::DenseMap<std::pair<QualType, QualType>, size_t> Indexes;
};

} // namespace

PointerLayout borrowingPointers(ASTContext &Context, QualType T) {
  return LayoutBuilder(Context, Purpose::Borrowing).build(T);
}

PointerLayout owningPointers(ASTContext &Context, QualType T) {
  return LayoutBuilder(Context, Purpose::Owning).build(T);
}

PointerLayout unknownPointers(uint64_t Size) { return {Size, 1, Pointers, 0, Size, Unknown}; }

bool ownsOnlyMemory(QualType T) {
  return !anyPart(T, [](QualType Part) {
    const CXXRecordDecl *Class = classOf(Part);
    if (!Class || Class->hasTrivialDestructor())
      return Search::Skip;
    const bool IsPlain = Class->isInStdNamespace() ? isHolder(Class) : !hasOwnDestructor(Class);
    return IsPlain && !Class->isPolymorphic() ? Search::Descend : Search::Found;
  });
}

bool ownsThreads(QualType T) {
  return anyPart(T, [](QualType Part) {
    const auto *Alias = Part->getAs<TypedefType>();
    const bool IsThread =
        (Alias && Alias->getDecl()->getName() == "pthread_t") ||
        isStandard(classOf(Part), {"thread", "jthread", "future", "shared_future"});
    return IsThread ? Search::Found : Search::Descend;
  });
}

} // namespace livecxx
