// Fixups: how a cell is parsed where a notebook allows what C++ does not.
//
// An attempt to parse a cell runs in a fork. If Clang's errors show that the cell needs a fixup,
// the fork reports it and ends, and the next fork of the same state parses the cell with it
// applied.

#pragma once

#include "Basic/Clang.h"

#include <variant>

namespace livecxx {

struct Fixup {
  enum Kind {
    // The subject of these is a declaration from an earlier cell.
    Withdraw,  ///< Withdraw it before the item at `Token`, which defines its name again.
    Undefine,  ///< The same, but keep the declaration, which a qualified name needs.
    Drop,      ///< Retire it before the item at `Token`: the last version of this cell had it.
    Redeclare, ///< Declare this function afresh: the item at `Token` deduces another return type.
    Override,  ///< The item at `Token` defines an instance of this friend of a class template.
    Respecialise, ///< Forget this instance, which the item at `Token` specialises.

    // The subject of these is a name.
    Contest,        ///< The item at `Token` declares it, and so do both the user and a library.
    Favour,         ///< It means the user's, whatever a using-directive brings in.
    CaptureImplied, ///< The `=` at `Token` also copies this top-level variable.
    CaptureImpliedArray, ///< The same, for an array.

    // These have no subject.
    Qualify,          ///< The ambiguous name at `Token` means the user's.
    CaptureCopy,      ///< The capture at `Token` copies a top-level variable.
    CaptureArrayCopy, ///< The same, for an array.
    CaptureNothing,   ///< The capture at `Token` is of a constant or by reference, and is dropped.
    KeepInstances,    ///< Templates fail if they are instantiated again with the new definitions.
    FullEvaluation,   ///< The item at `Token` needs the whole limit of constant evaluation.
  };

  /// A name, by the index of a token that spells it. Its IdentifierInfo may be new in each fork.
  struct NameAt {
    unsigned Token;
    bool operator==(const NameAt &) const = default;
  };

  Kind What;
  /// Where it applies: an index into the cell's preprocessed tokens.
  unsigned Token;
  /// A declaration here must be older than the cell, so that every fork has it at this address.
  /// An instance in a precompiled header, which a fork loads only when it must, goes by its ID.
  std::variant<std::monostate, clang::NamedDecl *, clang::GlobalDeclID, NameAt> Subject = {};

  clang::NamedDecl *declaration() const {
    LIVECXX_ASSERT(std::holds_alternative<clang::NamedDecl *>(Subject), "a fixup of another kind");
    return std::get<clang::NamedDecl *>(Subject);
  }
  unsigned nameToken() const {
    LIVECXX_ASSERT(std::holds_alternative<NameAt>(Subject), "a fixup of another kind");
    return std::get<NameAt>(Subject).Token;
  }
  bool isImpliedCapture() const { return What == CaptureImplied || What == CaptureImpliedArray; }

  bool operator==(const Fixup &) const = default;
};

} // namespace livecxx
