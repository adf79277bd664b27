// Rewrites of the IR, for what the JIT lacks and for what a notebook needs beyond C++.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

struct Constructor {
  unsigned Priority;
  llvm::Function *Function;
  /// The variable that it is for, if that is inline or a template's instance.
  llvm::GlobalVariable *Variable;
};

/// Takes the constructors out of `M`, in the order to run them. The JIT would run them on linking.
std::vector<Constructor> takeConstructors(llvm::Module &M);

/// Whether CodeGen made `F` to construct or destroy a variable.
bool isVariableHelper(const llvm::Function &F);

/// Makes the destructors that `Initialiser` registers run on `__cxa_finalize(Handle)`.
void registerCleanupsWith(llvm::Function &Initialiser, llvm::GlobalVariable &Handle);

/// The same for every other static object of `M`, with its own address as the handle.
void registerCleanupsWithObjects(llvm::Module &M);
/// The calls of `__cxa_atexit(destructor, object, handle)` in `M`.
llvm::SmallVector<llvm::CallBase *> cleanupRegistrations(llvm::Module &M);

/// Turns each ifunc into a function that asks its resolver once, and jumps.
void lowerIndirectFunctions(llvm::Module &M);

/// The name that the Itanium ABI derives from the symbol `Variable` with `Code`: "GV" for its
/// guard, "GR" for the start of its temporaries' names, and "TW" for the wrapper of a thread-local
/// one.
std::string specialName(llvm::StringRef Code, llvm::StringRef Variable);
/// Defines a thread-local variable's wrapper, which constructs it and gives its address, if CodeGen
/// has not. It leaves out the wrapper of an unused `static` variable, and no later module could
/// make it.
void defineThreadWrapper(llvm::GlobalVariable &Variable);

/// Who allocates a thread-local variable.
enum class ThreadStorage {
  Emulated,  ///< libgcc, from a control block: the size, the alignment, an index, the first value.
  Shared,    ///< The loader. The executor fills in its module and offset, after such a block.
  OfLibrary, ///< A library, which alone defines it.
};

/// Replaces a thread-local variable, which the JIT cannot link, with a call for its address.
void lowerThreadLocal(llvm::GlobalVariable &Variable, ThreadStorage Storage);

/// Makes each function that `Applies` find `Variable` through the pointer `Slot`.
void reachThrough(llvm::GlobalVariable &Variable, llvm::GlobalVariable &Slot,
                  llvm::function_ref<bool(const llvm::Function &)> Applies);

/// Takes our ABI tags out of what `typeid(x).name()` gives. The tagged name follows its NUL.
void untagTypeNames(llvm::Module &M, const llvm::StringSet<> &Own);

} // namespace livecxx
