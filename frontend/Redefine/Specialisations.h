// Defining again what templates are made of: specialisations, and members defined out of line.
// Clang finds their instances through the template and not by name, so hiding a declaration from
// lookup does not remove them. Here a template is made to forget them.

#pragma once

#include "Basic/Cell.h"

namespace livecxx {

class AbiTags;
class Catalog;

class Specialisations {
public:
  Specialisations(clang::Sema &S, Catalog &Definitions, AbiTags &Tags, DefinitionListener &Listener)
      : S(S), Definitions(Definitions), Tags(Tags), Listener(Listener) {}

  /// Makes the template of the specialisation `D` forget it, and all that was instantiated from it.
  void forget(Cell &C, clang::NamedDecl *D);
  /// Forgets the instances that the new partial specialisation `D` would have given.
  void forgetMatches(Cell &C, clang::ClassTemplatePartialSpecializationDecl *D);
  /// Forgets every instance of `Template`.
  void forgetInstances(Cell &C, clang::ClassTemplateDecl *Template);
  /// Forgets that `D` was instantiated, so that it can be specialised after all.
  void forgetInstance(Cell &C, clang::NamedDecl *D);
  /// Takes the body of `Instance` away. Earlier code follows the next one that it gets.
  void clearBody(Cell &C, clang::FunctionDecl *Instance);

  /// Instantiates `Pattern`, the new definition of a member or a friend, wherever its old one was.
  void instantiateAgain(Cell &C, clang::NamedDecl *Pattern);
  /// Gives symbols of their own to the classes that have taken the place of forgotten ones.
  void renewReplacements();

private:
  template <class Template, class Predicate>
  void forgetInstancesIf(Cell &C, Template *Primary, Predicate Applies);

  clang::Sema &S;
  Catalog &Definitions;
  AbiTags &Tags;
  DefinitionListener &Listener;
  /// The forgotten classes whose place nothing has taken yet.
  std::vector<clang::ClassTemplateSpecializationDecl *> Vacated;
};

/// Does the instantiating that Clang leaves for the end of a translation unit.
void finishInstantiations(clang::Sema &S);

} // namespace livecxx
