#include "Query/Complete.h"

#include "Basic/Internals.h"
#include "Basic/JSON.h"

#include <deque>

using namespace clang;
namespace json = llvm::json;

namespace livecxx {
namespace {

bool isReserved(StringRef Name) {
  return Name.starts_with("__") || (Name.size() > 1 && Name[0] == '_' && isUppercase(Name[1]));
}

CodeCompleteOptions completionOptions(bool AfterQualifier) {
  CodeCompleteOptions Options;
  // To list a namespace, Clang would read all of it from the PCH, and each query's fork would do so
  // anew. The Collector finds the names that match in the PCH's identifier table, and reads those.
  Options.LoadExternal = false;
  // Of the members that it has read already, it would read each class's constructors too.
  Options.IncludeNamespaceLevelDecls = !AfterQualifier;
  Options.IncludeMacros = true;
  Options.IncludeCodePatterns = true; // Clang offers `while` and its like only as patterns.
  return Options;
}

/// The namespaces whose members may follow in `Context`.
llvm::SmallSetVector<DeclContext *, 8> namespacesOf(Sema &S, CodeCompletionContext &Context) {
  llvm::SmallSetVector<DeclContext *, 8> Namespaces;
  auto Add = [&](DeclContext *DC) {
    if (DC && DC->isFileContext())
      Namespaces.insert(DC->getPrimaryContext());
  };
  llvm::for_each(Context.getVisitedContexts(), Add);
  if (const std::optional<const CXXScopeSpec *> Qualifier = Context.getCXXScopeSpecifier()) {
    Add(S.computeDeclContext(**Qualifier));
    for (size_t Next = 0; Next < Namespaces.size(); ++Next)
      for (UsingDirectiveDecl *Directive : Namespaces[Next]->using_directives())
        Add(Directive->getNominatedNamespace());
  }
  return Namespaces;
}

/// The definition of the struct that `D` is, is a template of, or is a name for.
const RecordDecl *recordDeclaredBy(const NamedDecl *D) {
  if (const auto *Template = dyn_cast_or_null<ClassTemplateDecl>(D))
    D = Template->getTemplatedDecl();
  if (const auto *Alias = dyn_cast_or_null<TypedefNameDecl>(D))
    D = Alias->getUnderlyingType()->getAsRecordDecl();
  const auto *Record = dyn_cast_or_null<RecordDecl>(D);
  return Record ? Record->getDefinition() : nullptr;
}

bool endsInDesignator(StringRef Code) {
  Code = Code.rtrim();
  return Code.consume_back(".") && (Code.rtrim().ends_with("{") || Code.rtrim().ends_with(","));
}

class Collector : public CodeCompleteConsumer {
public:
  Collector(StringRef Name, bool Exact, bool AfterQualifier, CandidateVisitor Visit)
      : CodeCompleteConsumer(completionOptions(AfterQualifier)), Name(Name), Exact(Exact),
        Visit(Visit), Info(std::make_shared<GlobalCodeCompletionAllocator>()) {}

  void ProcessCodeCompleteResults(Sema &S, CodeCompletionContext Context,
                                  CodeCompletionResult *Results, unsigned Count) override {
    bool TakesMacros = false;
    HadResults |= Count > 0;
    for (CodeCompletionResult &R : llvm::MutableArrayRef(Results, Count)) {
      TakesMacros |= R.Kind == CodeCompletionResult::RK_Macro;
      offer(S, Context, R);
    }
    // With nothing typed and no qualifier, the whole library is no suggestion.
    const bool IsQualified = Context.getCXXScopeSpecifier().has_value();
    if (!Name.empty() || IsQualified)
      offerByName(S, Context, TakesMacros);
  }

  /// Clang knows no type for a designator in the element of an array or a container, or after
  /// `new`. The members of the user's structs are then the best guess.
  void guessDesignators(Sema &S, const Catalog &Definitions) {
    if (HadResults)
      return;
    for (const Entity &E : Definitions.entities()) {
      const RecordDecl *Record = E.Live ? recordDeclaredBy(E.Decl) : nullptr;
      const auto *Class = dyn_cast_or_null<CXXRecordDecl>(Record);
      if (!Record || (Class && !Class->isAggregate()))
        continue;
      for (const Decl *Member : Record->decls())
        if (isa<FieldDecl, IndirectFieldDecl>(Member)) {
          CodeCompletionResult R(cast<NamedDecl>(Member), CCP_MemberDeclaration);
          offer(S, CodeCompletionContext::CCC_DotMemberAccess, R);
        }
    }
  }

  CodeCompletionAllocator &getAllocator() override { return Info.getAllocator(); }
  CodeCompletionTUInfo &getCodeCompletionTUInfo() override { return Info; }

private:
  bool matches(StringRef Text) const { return Exact ? Text == Name : Text.starts_with(Name); }

  void offerByName(Sema &S, CodeCompletionContext &Context, bool TakesMacros) {
    const auto Namespaces = namespacesOf(S, Context);
    if (Namespaces.empty() && !TakesMacros)
      return;
    Preprocessor &PP = S.getPreprocessor();
    const bool WantsTag = llvm::is_contained({CodeCompletionContext::CCC_ClassOrStructTag,
                                              CodeCompletionContext::CCC_UnionTag,
                                              CodeCompletionContext::CCC_EnumTag},
                                             Context.getKind());
    const unsigned Kinds = Decl::IDNS_Tag | Decl::IDNS_Namespace |
                           (WantsTag && !S.getLangOpts().CPlusPlus ? 0 : Decl::IDNS_Ordinary);
    for (StringRef Text : namesToTry(PP)) {
      // The usual way to an identifier reads its macro and its global declarations from the PCH,
      // and a list of a namespace's members needs neither.
      IdentifierInfo *Identifier =
          Exact || TakesMacros ? PP.getIdentifierInfo(Text) : &PP.getIdentifierTable().getOwn(Text);
      if (const MacroInfo *Macro = TakesMacros ? PP.getMacroInfo(Identifier) : nullptr) {
        CodeCompletionResult R(Identifier, Macro);
        offer(S, Context, R);
      }
      for (DeclContext *DC : Namespaces)
        // Describing a declaration may read more of them, which would end the look-up's range.
        for (NamedDecl *D : llvm::to_vector(DC->lookup(Identifier))) {
          if (!D->isInIdentifierNamespace(Kinds))
            continue;
          CodeCompletionResult R(D->getUnderlyingDecl(), CCP_Declaration);
          offer(S, Context, R);
        }
    }
  }

  std::vector<StringRef> namesToTry(Preprocessor &PP) const {
    if (Exact)
      return {Name};
    std::vector<StringRef> Names;
    if (!includeNamespaceLevelDecls())
      for (const auto &[Text, Identifier] : PP.getIdentifierTable())
        if (matches(Text) && !isReserved(Text))
          Names.push_back(Text);
    if (IdentifierInfoLookup *External = PP.getIdentifierTable().getExternalIdentifierLookup()) {
      std::unique_ptr<IdentifierIterator> All(External->getIdentifiers());
      for (StringRef Text = All->Next(); !Text.empty(); Text = All->Next())
        if (matches(Text) && !Text.starts_with("_"))
          Names.push_back(Text);
    }
    return Names;
  }

  void offer(Sema &S, const CodeCompletionContext &Context, CodeCompletionResult &R) {
    if (R.Hidden || R.Availability == CXAvailability_NotAccessible)
      return;
    // After `d.`, Clang offers `Base::`.
    if (R.StartsNestedNameSpecifier && !Context.getBaseType().isNull())
      return;
    std::string Buffer;
    if (!matches(R.getOrderedName(Buffer)))
      return;
    if (R.Kind == CodeCompletionResult::RK_Declaration) {
      // Operators and the like are no words to complete.
      const NamedDecl *D = R.Declaration;
      if (!D->getIdentifier() || isHidden(D) || !Seen.insert(D->getCanonicalDecl()).second)
        return;
    } else if (R.Kind == CodeCompletionResult::RK_Macro) {
      R.MacroDefInfo = S.getPreprocessor().getMacroInfo(R.Macro);
      if (!R.MacroDefInfo || R.MacroDefInfo->isUsedForHeaderGuard() || !Seen.insert(R.Macro).second)
        return;
    }
    Visit(R, *R.CreateCodeCompletionString(S, Context, getAllocator(), Info,
                                           /*IncludeBriefComments=*/false));
  }

  StringRef Name;
  bool Exact;
  bool HadResults = false;
  CandidateVisitor Visit;
  CodeCompletionTUInfo Info;
  llvm::DenseSet<const void *> Seen;
};

/// All that follows the name: `(int n) -> bool` for a function, `: int` for a variable.
std::string signatureOf(const CodeCompletionString &Completion) {
  std::string Text;
  StringRef Result;
  bool AfterName = false;
  for (const CodeCompletionString::Chunk &Chunk : Completion) {
    if (Chunk.Kind == CodeCompletionString::CK_ResultType)
      Result = Chunk.Text;
    else if (Chunk.Kind == CodeCompletionString::CK_TypedText)
      AfterName = true;
    else if (Chunk.Kind == CodeCompletionString::CK_Optional)
      Text += Text.ends_with("(") || Text.ends_with("<") ? "..." : ", ...";
    else if (AfterName)
      Text += Chunk.Text;
  }
  if (!Result.empty())
    Text += (Text.empty() ? ": " : " -> ") + Result.str();
  return Text;
}

} // namespace

StringRef kindOf(const NamedDecl *D) {
  if (const auto *Template = dyn_cast<TemplateDecl>(D); Template && Template->getTemplatedDecl())
    D = Template->getTemplatedDecl();
  if (isa<FunctionDecl>(D))
    return "function";
  if (isa<FieldDecl, IndirectFieldDecl>(D))
    return "property";
  if (isa<EnumConstantDecl>(D))
    return "constant";
  if (isa<ValueDecl>(D))
    return "variable";
  if (isa<RecordDecl>(D))
    return "class";
  if (isa<EnumDecl>(D))
    return "enum";
  if (isa<ConceptDecl>(D))
    return "concept";
  return isa<NamespaceDecl, NamespaceAliasDecl>(D) ? "namespace" : "type";
}

void forEachCandidate(Frontend &F, const json::Object &Request, StringRef Name, bool Exact,
                      CandidateVisitor Visit) {
  const StringRef Code = Request.getString("code").value_or("");
  Collector Results(Name, Exact, !Exact && Code.rtrim().ends_with("::"), Visit);
  F.sema().CodeCompletion().CodeCompleter = &Results;
  internals::trackExpectedTypes(F.sema().getPreprocessor());
  Cell &Probe = F.Probe;
  Probe.Code = (Code + Request.getString("rest").value_or("") + "\n").str();
  Probe.OnFile = [&](FileEntryRef File) {
    const size_t Column = Code.size() - (Code.find_last_of("\r\n") + 1);
    F.sema().getPreprocessor().SetCodeCompletionPoint(File, Code.count('\n') + Code.count('\r') + 1,
                                                      Column + 1);
  };
  F.parse(Probe);
  if (endsInDesignator(Code))
    Results.guessDesignators(F.sema(), F.catalog());
  F.sema().CodeCompletion().CodeCompleter = nullptr;
}

json::Value complete(Frontend &F, const json::Object &Request) {
  const StringRef Prefix = Request.getString("prefix").value_or("");
  std::deque<json::Value> Found; // A json::Array copies all that it holds whenever it grows.
  auto Add = [&](CodeCompletionResult &R, const CodeCompletionString &Completion) {
    const StringRef Text = Completion.getTypedText();
    StringRef Kind =
        Text.ends_with(">") || Text.ends_with("\"") || Text.ends_with("/") ? "path" : "keyword";
    bool IsUsers = false;
    if (R.Kind == CodeCompletionResult::RK_Declaration) {
      Kind = kindOf(R.Declaration);
      IsUsers = isInUserCode(R.Declaration);
    } else if (R.Kind == CodeCompletionResult::RK_Macro) {
      Kind = "macro";
      IsUsers = F.catalog().macroNamed(R.Macro);
    }
    if (isReserved(Text) || (Text.starts_with("_") && !IsUsers))
      return;
    const bool HasSignature = Kind != "path" && Kind != "keyword";
    Found.push_back(json::Object{{"text", jsonText(Text)},
                                 {"kind", Kind},
                                 {"signature", HasSignature ? signatureOf(Completion) : ""},
                                 {"priority", R.Priority},
                                 {"is_users", IsUsers}});
  };
  forEachCandidate(F, Request, Prefix, /*Exact=*/false, Add);
  json::Array Answer;
  Answer.reserve(Found.size());
  llvm::move(Found, std::back_inserter(Answer));
  return Answer;
}

} // namespace livecxx
