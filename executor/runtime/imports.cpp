// Redirecting the calls that a loaded library makes through its global offset table.

#include "runtime.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace {

/// The dynamic section of a library, whose addresses glibc has relocated in place.
struct DynamicSection {
  explicit DynamicSection(const link_map &Library) {
    for (const ElfW(Dyn) *Entry = Library.l_ld; Entry->d_tag != DT_NULL; ++Entry)
      if (Entry->d_tag >= 0 && Entry->d_tag < DT_NUM)
        Values[Entry->d_tag] = Entry->d_un.d_val;
  }

  template <typename T> const T *table(int Tag) const {
    return reinterpret_cast<const T *>(Values[Tag]);
  }

  std::span<const ElfW(Rela)> relocations(int Tag, int SizeTag) const {
    return {table<ElfW(Rela)>(Tag), Values[SizeTag] / sizeof(ElfW(Rela))};
  }

  std::string_view symbolOf(const ElfW(Rela) & Relocation) const {
    return table<char>(DT_STRTAB) +
           table<ElfW(Sym)>(DT_SYMTAB)[ELF64_R_SYM(Relocation.r_info)].st_name;
  }

  std::uintptr_t Values[DT_NUM] = {};
};

} // namespace

void livecxx::redirectImports(const void *InLibrary, std::span<const Redirection> Redirections) {
  Dl_info Info;
  link_map *Library;
  if (!dladdr1(InLibrary, &Info, reinterpret_cast<void **>(&Library), RTLD_DL_LINKMAP))
    return;
  DynamicSection Dynamic(*Library);
  std::uintptr_t Page = getpagesize();
  for (auto Table :
       {Dynamic.relocations(DT_JMPREL, DT_PLTRELSZ), Dynamic.relocations(DT_RELA, DT_RELASZ)}) {
    for (const ElfW(Rela) &Relocation : Table) {
      auto Type = ELF64_R_TYPE(Relocation.r_info);
      if (Type != R_X86_64_JUMP_SLOT && Type != R_X86_64_GLOB_DAT)
        continue;
      std::string_view Name = Dynamic.symbolOf(Relocation);
      std::uintptr_t Slot = Library->l_addr + Relocation.r_offset;
      for (const auto &[Symbol, Replacement] : Redirections)
        if (Symbol == Name &&
            !mprotect(reinterpret_cast<void *>(Slot & -Page), Page, PROT_READ | PROT_WRITE))
          *reinterpret_cast<void **>(Slot) = Replacement;
    }
  }
}
