// The JSON form of each thing that a request or an answer holds. Server.h lists the messages.

#pragma once

#include "Basic/Diagnostics.h"
#include "CodeGen/Schedule.h"
#include "Lex/ClingPragmas.h"
#include "Lex/ProcessorMacros.h"
#include "Redefine/StaleUsers.h"
#include "Server/HeapSpiller.h"

namespace livecxx::protocol {

// The kernel is part of this program, so a request that lacks a field fails an assertion.

llvm::StringRef text(const llvm::json::Object &Fields, llvm::StringRef Key);
uint64_t number(const llvm::json::Object &Fields, llvm::StringRef Key);
/// Empty if the field is absent.
std::vector<std::string> texts(const llvm::json::Object &Fields, llvm::StringRef Key);
/// False if the field is absent.
bool flag(const llvm::json::Object &Fields, llvm::StringRef Key);

/// A fixup is {kind, token}, and has its subject as "declaration", "precompiled" or "name_token".
std::vector<Fixup> decodeFixups(const llvm::json::Array &Encoded);
llvm::json::Array encodeFixups(llvm::ArrayRef<Fixup> Fixups);

LinkPolicy decodePolicy(const llvm::json::Object &Fields);
/// [{path, is_library}]
std::vector<std::pair<std::string, bool>> decodeSearchPath(const llvm::json::Array &Encoded);
/// {is_native, features, own_folder, tuned: [{path_part, defines: {name: digits}, unless}]}
HeaderPolicy decodeHeaderPolicy(const llvm::json::Object &Fields);
/// {folder, growth, reserve}
SpillPolicy decodeSpillPolicy(const llvm::json::Object &Fields);
/// {name, argument, header}
llvm::json::Value encodePragma(const ClingPragmas::Request &R);

/// {units: [{size, level, storage: [{symbol, size, align}], patches: [{entry, body}]}], steps}.
/// `size` counts the bytes of a unit's bitcode. A step is {kind, position}, and the fields of that
/// kind in executor/messages.py.
llvm::json::Value encodePhase(const Phase &P);
/// A `Holder` and a `Replacement`, with the fields that kernel/session/compiling/objects.py gives.
llvm::json::Object encodeHolder(const LinkedObject &O, const Catalog &Definitions);
llvm::json::Value encodeReplacement(const Replacement &R, const Catalog &Definitions);
/// {name, cell}, where the name of a function has its parameters.
llvm::json::Value encodeOverload(const Entity &E, const Catalog &Definitions);
/// [{name, users: [{name, cell}]}]
llvm::json::Array encodeStale(llvm::ArrayRef<StaleUse> Stale, const Catalog &Definitions);

/// Empties the log. Each diagnostic is {is_error, in_user_code, message, rendered, notes, hint?},
/// where `rendered` is what Clang prints, in colour. If there is a hint, {kind, facts}, U+001F
/// marks the end of the message in `rendered`, where the kernel puts its advice.
llvm::json::Array takeDiagnostics(DiagnosticLog &Log, clang::CompilerInstance &Compiler);

} // namespace livecxx::protocol
