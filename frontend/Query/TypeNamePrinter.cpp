#include "Query/TypeNamePrinter.h"

#include "Lex/HeaderLoader.h"
#include "Query/Printers.h"

using namespace clang;

namespace livecxx {
namespace {

using Specialization = ClassTemplateSpecializationDecl;

/// libstdc++ has no `preferred_name` attributes, so Clang prints what its typedefs stand for. They
/// are listed, since a search of `std` would load all of the precompiled header.
constexpr std::pair<StringRef, StringRef> StandardAliases[] = {
    {"basic_string", "string wstring u8string u16string u32string"},
    {"basic_string_view", "string_view wstring_view u8string_view u16string_view u32string_view"},
    {"basic_istream", "istream"},
    {"basic_ostream", "ostream"},
    {"basic_ifstream", "ifstream"},
    {"basic_ofstream", "ofstream"},
    {"basic_fstream", "fstream"},
    {"basic_istringstream", "istringstream"},
    {"basic_ostringstream", "ostringstream"},
    {"basic_stringstream", "stringstream"},
    {"basic_regex", "regex"},
    {"fpos", "streampos"},
    {"match_results", "smatch cmatch"},
    {"sub_match", "ssub_match csub_match"},
    {"mersenne_twister_engine", "mt19937 mt19937_64"},
    {"linear_congruential_engine", "minstd_rand minstd_rand0"},
    {"integral_constant", "true_type false_type"},
    {"duration", "nanoseconds microseconds milliseconds seconds minutes hours days"},
    {"ratio", "milli micro nano"},
};

SmallVector<QualType> typeArguments(const Specialization *Class) {
  SmallVector<QualType> Types;
  for (const TemplateArgument &Argument : flatArguments(Class))
    if (Argument.getKind() == TemplateArgument::Type)
      Types.push_back(Argument.getAsType());
  return Types;
}

class Speller {
public:
  explicit Speller(ASTContext &Ctx) : Ctx(Ctx), Policy(Ctx.getLangOpts()) {
    Policy.SuppressInlineNamespace =
        llvm::to_underlying(PrintingPolicy::SuppressInlineNamespaceMode::All);
    Policy.SuppressUnwrittenScope = true;
    Policy.AnonymousTagLocations = false;
    Policy.Bool = true;
  }

  std::string spell(QualType T) {
    std::string Text = inFull(T);
    llvm::SetVector<const Specialization *> Classes;
    gather(T, Classes);
    SmallVector<std::pair<std::string, std::string>> Changes;
    for (const Specialization *Class : Classes)
      if (std::string Short = usualName(Class); !Short.empty())
        Changes.emplace_back(inFull(Ctx.getCanonicalTagType(Class)), std::move(Short));
    // A class goes before those that are part of its name.
    llvm::sort(Changes, [](auto &A, auto &B) { return A.first.size() > B.first.size(); });
    for (auto &[Long, Short] : Changes)
      for (size_t At = 0; (At = Text.find(Long, At)) != std::string::npos; At += Short.size())
        Text.replace(At, Long.size(), Short);
    return Text;
  }

private:
  std::string inFull(QualType T) { return T.getCanonicalType().getAsString(Policy); }

  /// The class template specializations that the name of \p T mentions.
  void gather(QualType T, llvm::SetVector<const Specialization *> &Classes) {
    if (QualType Pointee = T->getPointeeType(); !Pointee.isNull())
      return gather(Pointee, Classes);
    if (const ArrayType *Array = T->getAsArrayTypeUnsafe())
      return gather(Array->getElementType(), Classes);
    if (const auto *Function = T->getAs<FunctionProtoType>()) {
      gather(Function->getReturnType(), Classes);
      for (QualType Parameter : Function->getParamTypes())
        gather(Parameter, Classes);
    }
    for (const DeclContext *DC = T->getAsTagDecl(); DC; DC = DC->getParent())
      if (const auto *Class = dyn_cast<Specialization>(DC); Class && Classes.insert(Class))
        for (QualType Argument : typeArguments(Class))
          gather(Argument, Classes);
  }

  /// Empty if the class is usually written in full.
  std::string usualName(const Specialization *Class) {
    if (isLibraryDecl(Class) && Class->getName().starts_with("_"))
      return iteratorName(Class);
    const TypedefNameDecl *Best = nullptr;
    for (const Decl *Candidate : possibleAliases(Class)) {
      const auto *Alias = dyn_cast<TypedefNameDecl>(Candidate);
      if (Alias && Ctx.hasSameType(Alias->getUnderlyingType(), Ctx.getCanonicalTagType(Class)) &&
          (!Best || Alias->getName().size() < Best->getName().size()))
        Best = Alias;
    }
    std::string Name;
    if (llvm::raw_string_ostream Out(Name); Best)
      Best->printQualifiedName(Out, Policy);
    return Name;
  }

  /// What a library declares beside its template, as Eigen does `MatrixXd` beside `Matrix`.
  SmallVector<const Decl *> possibleAliases(const Specialization *Class) {
    SmallVector<const Decl *> Found;
    ClassTemplateDecl *Template = Class->getSpecializedTemplate();
    DeclContext *Home = Template->getDeclContext();
    auto IsLibrarys = [&](const Decl *D) {
      return Ctx.getSourceManager().isInSystemHeader(D->getLocation());
    };
    if (!Home->isFileContext() || !IsLibrarys(Template))
      return Found;
    if (!isLibraryDecl(Template)) {
      SmallVector<DeclContext *> Parts;
      Home->collectAllContexts(Parts);
      for (DeclContext *Part : Parts)
        llvm::copy_if(membersOfKind(Part, TypedefNameDecl::classofKind), std::back_inserter(Found),
                      IsLibrarys);
      return Found;
    }
    while (Home->isInlineNamespace())
      Home = Home->getParent();
    for (auto [Aliased, Names] : StandardAliases)
      if (Aliased == Template->getName())
        for (StringRef Name : llvm::split(Names, ' '))
          llvm::append_range(Found, Home->lookup(&Ctx.Idents.get(Name)));
    return Found;
  }

  /// `std::vector<int>::iterator`, for the class that libstdc++ keeps behind that name.
  std::string iteratorName(const Specialization *Class) {
    StringRef Name = Class->getName();
    SmallVector<QualType> Types = typeArguments(Class);
    bool IsConst = Name.consume_back("_const_iterator");
    if (!IsConst && !Name.consume_back("_iterator"))
      return {};
    std::string Container;
    if (Name == "__normal" && Types[0]->isPointerType() && Types[1]->isRecordType()) {
      IsConst = Types[0]->getPointeeType().isConstQualified();
      Container = spell(Types[1]);
    } else if (Name == "_Deque") {
      IsConst = Types[1].getNonReferenceType().isConstQualified();
      Container = "std::deque<" + spell(Types[0]) + ">";
    } else if (Name == "_List" || Name == "_Fwd_list") {
      Container = (Name == "_List" ? "std::list<" : "std::forward_list<") + spell(Types[0]) + ">";
    } else if (Name == "_Rb_tree" || Name == "_Node") {
      Container = Name == "_Node" ? "std::unordered_" : "std::";
      if (SmallVector<QualType> Entry = mapEntry(Types[0]); !Entry.empty()) {
        Container += "map<" + spell(Entry[0].getUnqualifiedType()) + ", " + spell(Entry[1]) + ">";
      } else {
        Container += "set<" + spell(Types[0]) + ">";
        IsConst &= Name == "_Node"; // An ordered set has one class for both.
      }
    }
    return Container.empty() ? "" : Container + (IsConst ? "::const_iterator" : "::iterator");
  }

  /// `const Key` and `Value` of a `std::pair<const Key, Value>`; otherwise nothing.
  static SmallVector<QualType> mapEntry(QualType T) {
    const auto *Pair = dyn_cast_or_null<Specialization>(T->getAsTagDecl());
    if (!Pair || !Pair->isInStdNamespace() || Pair->getName() != "pair" ||
        !typeArguments(Pair)[0].isConstQualified())
      return {};
    return typeArguments(Pair);
  }

  ASTContext &Ctx;
  PrintingPolicy Policy;
};

} // namespace

SmallVector<TemplateArgument> flatArguments(const ClassTemplateSpecializationDecl *Class) {
  SmallVector<TemplateArgument> Flat;
  for (const TemplateArgument &Argument : Class->getTemplateArgs().asArray())
    llvm::append_range(Flat, Argument.getKind() == TemplateArgument::Pack
                                 ? Argument.getPackAsArray()
                                 : ArrayRef(Argument));
  return Flat;
}

std::string spellType(ASTContext &Ctx, QualType T) { return Speller(Ctx).spell(T); }

} // namespace livecxx
