#include "CodeGen/CachedUnits.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <sys/stat.h>
#include <unistd.h>

using namespace llvm;

// A file has a line with a checksum of its name and the rest, a line of JSON, and the bitcode.

namespace livecxx {

json::Value toJSON(const CachedUnits::Record &R) {
  return json::Object{{"name", R.Name},        {"link_name", R.LinkName},
                      {"entry", R.Entry},      {"is_function", R.IsFunction},
                      {"is_bulky", R.IsBulky}, {"is_opaque", R.IsOpaque},
                      {"uses", R.Uses}};
}

bool fromJSON(const json::Value &Value, CachedUnits::Record &R, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  return Fields && Fields.map("name", R.Name) && Fields.map("link_name", R.LinkName) &&
         Fields.map("entry", R.Entry) && Fields.map("is_function", R.IsFunction) &&
         Fields.map("is_bulky", R.IsBulky) && Fields.map("is_opaque", R.IsOpaque) &&
         Fields.map("uses", R.Uses);
}

static std::string checksum(StringRef Path, StringRef Contents) {
  return utohexstr(xxh3_64bits(sys::path::filename(Path)) ^ xxh3_64bits(Contents));
}

void CachedUnits::write(StringRef Path) const {
  std::vector<uint64_t> Sizes;
  for (const Unit &U : Units)
    Sizes.push_back(U.Bitcode.size());
  std::string Contents;
  raw_string_ostream(Contents) << json::Value(json::Object{{"defined", Defined},
                                                           {"needed", Needed},
                                                           {"level", Units.front().Level},
                                                           {"sizes", Sizes}})
                               << '\n';
  for (const Unit &U : Units)
    Contents += U.Bitcode;

  int Descriptor;
  SmallString<128> Draft;
  // The cache may have been cleared since the session began.
  if (sys::fs::create_directories(sys::path::parent_path(Path), /*IgnoreExisting=*/true,
                                  sys::fs::owner_all) ||
      sys::fs::createUniqueFile(Path + ".%%%%%%%%", Descriptor, Draft, sys::fs::OF_None,
                                sys::fs::owner_read | sys::fs::owner_write))
    return;
  raw_fd_ostream Out(Descriptor, /*shouldClose=*/true);
  Out << checksum(Path, Contents) << '\n' << Contents;
  Out.close();
  if (Out.has_error() || sys::fs::rename(Draft, Path))
    unlink(Draft.c_str());
  Out.clear_error();
}

std::unique_ptr<CachedUnits> CachedUnits::read(StringRef Path) {
  int Descriptor;
  if (sys::fs::openFileForRead(Path, Descriptor))
    return nullptr;
  const scope_exit Close([&] { close(Descriptor); });
  struct stat Status;
  if (fstat(Descriptor, &Status) || Status.st_uid != geteuid() || Status.st_mode & 022)
    return nullptr;
  auto File = MemoryBuffer::getOpenFile(Descriptor, Path, Status.st_size,
                                        /*RequiresNullTerminator=*/false, /*IsVolatile=*/true);
  if (!File)
    return nullptr;
  const auto [Sum, Contents] = (*File)->getBuffer().split('\n');
  if (Sum != checksum(Path, Contents))
    return nullptr;
  futimens(Descriptor, nullptr); // so that it is pruned last

  auto [Head, Bitcode] = Contents.split('\n');
  const json::Value Value = cantFail(json::parse(Head));
  json::Path::Root Where;
  json::ObjectMapper Fields(Value, Where);
  auto Read = std::make_unique<CachedUnits>();
  std::vector<uint64_t> Sizes;
  uint64_t Level;
  if (!Fields || !Fields.map("defined", Read->Defined) || !Fields.map("needed", Read->Needed) ||
      !Fields.map("level", Level) || !Fields.map("sizes", Sizes))
    return nullptr;
  for (uint64_t Size : Sizes) {
    Unit &U = Read->Units.emplace_back();
    U.Bitcode = Bitcode.take_front(Size);
    U.Level = Level;
    U.IsTiered = true;
    Bitcode = Bitcode.drop_front(Size);
  }
  return Read;
}

} // namespace livecxx
