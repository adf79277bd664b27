// Defining again what templates are made of: specialisations, and members defined out of line.
// Their instances are found through the template and not by name, so hiding does not remove them.

#pragma once

#include "Cell.h"

namespace livecxx {

class Frontend;

bool isSpecialisation(const clang::Decl *D);
/// The class or class template, at namespace scope, that `Member` is in.
clang::NamedDecl *outermostClassOf(clang::Decl *Member);

/// Makes the template of `D` forget it, and all that it was the pattern of.
void forgetSpecialisation(Frontend &F, Cell &C, clang::NamedDecl *D);

/// Forgets the instances that the new partial specialisation `D` would have given.
void forgetMatches(Frontend &F, Cell &C, clang::ClassTemplatePartialSpecializationDecl *D);

/// Takes the body of `Instance` away. Earlier code follows the next one that it gets.
void clearBody(Frontend &F, Cell &C, clang::FunctionDecl *Instance);
/// Lets the instance `D` be specialised after all.
void forgetInstance(Frontend &F, Cell &C, clang::NamedDecl *D);

/// Gives symbols of their own to the classes that have taken the place of forgotten ones.
void renewReplacements();

/// Instantiates `Pattern`, the new definition of a member or a friend, wherever its old one was.
void instantiateAgain(Frontend &F, Cell &C, clang::NamedDecl *Pattern);

} // namespace livecxx
