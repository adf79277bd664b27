#include "Source/FileRecorder.h"

#include "Basic/JSON.h"
#include "Basic/LayoutGraph.h"

using namespace llvm;

namespace livecxx {
namespace {

/// A file that was read whole when it was opened, so that a later write cannot show in it.
class ReadFile : public vfs::File {
public:
  ReadFile(const vfs::Status &Status, std::unique_ptr<MemoryBuffer> Contents)
      : Status(vfs::Status::copyWithNewSize(Status, Contents->getBufferSize())),
        Contents(std::move(Contents)) {}

  ErrorOr<vfs::Status> status() override { return Status; }
  ErrorOr<std::unique_ptr<MemoryBuffer>> getBuffer(const Twine &Name, int64_t, bool,
                                                   bool) override {
    return MemoryBuffer::getMemBufferCopy(Contents->getBuffer(), Name);
  }
  std::error_code close() override { return {}; }

private:
  vfs::Status Status;
  std::unique_ptr<MemoryBuffer> Contents;
};

} // namespace

ErrorOr<vfs::Status> FileRecorder::status(const Twine &Path) {
  ErrorOr<vfs::Status> Status = ProxyFileSystem::status(Path);
  if (!Status)
    note(Path, "");
  return Status;
}

ErrorOr<std::unique_ptr<vfs::File>> FileRecorder::openFileForRead(const Twine &Path) {
  auto File = ProxyFileSystem::openFileForRead(Path);
  if (!File) {
    note(Path, "");
    return File;
  }
  ErrorOr<vfs::Status> Status = (*File)->status();
  if (!Status || Status->isDirectory())
    return File;
  auto Contents = (*File)->getBuffer(Path, -1, true, /*IsVolatile=*/true);
  if (!Contents)
    return Contents.getError();
  note(Path, digestOf((*Contents)->getBuffer()));
  return std::make_unique<ReadFile>(*Status, std::move(*Contents));
}

void FileRecorder::note(const Twine &Path, std::string Digest) {
  SmallString<256> Absolute;
  Path.toVector(Absolute);
  if (!makeAbsolute(Absolute))
    Inputs.try_emplace(jsonText(Absolute), std::move(Digest));
}

} // namespace livecxx
