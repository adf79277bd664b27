#include "Server/Wire.h"

#include "llvm/Support/Errno.h"

#include <sys/socket.h>

using namespace llvm;

namespace livecxx {
namespace {

struct Sizes {
  uint32_t Text, Bytes;
};

bool receiveAll(int Socket, void *Buffer, size_t Size, int &Descriptor) {
  for (iovec Rest{Buffer, Size}; Rest.iov_len;) {
    alignas(cmsghdr) char Control[CMSG_SPACE(sizeof Descriptor)];
    msghdr Header{nullptr, 0, &Rest, 1, Control, sizeof Control, 0};
    ssize_t Count = sys::RetryAfterSignal(-1, recvmsg, Socket, &Header, 0);
    if (Count <= 0)
      return false;
    if (cmsghdr *Rights = CMSG_FIRSTHDR(&Header))
      memcpy(&Descriptor, CMSG_DATA(Rights), sizeof Descriptor);
    Rest = {static_cast<char *>(Rest.iov_base) + Count, Rest.iov_len - Count};
  }
  return true;
}

} // namespace

std::optional<Request> receive(int Socket) {
  constexpr uint32_t Largest = 1 << 28;
  Request R;
  Sizes Size;
  if (!receiveAll(Socket, &Size, sizeof Size, R.Descriptor) || Size.Text > Largest || Size.Bytes)
    return {};
  std::string Text(Size.Text, '\0');
  if (!receiveAll(Socket, Text.data(), Text.size(), R.Descriptor))
    return {};
  std::optional<json::Value> Parsed = expectedToOptional(json::parse(Text));
  if (!Parsed || !Parsed->getAsObject())
    return {};
  R.Fields = std::move(*Parsed->getAsObject());
  return R;
}

std::string encode(const json::Value &Answer, StringRef Bytes) {
  std::string Message(sizeof(Sizes), '\0');
  raw_string_ostream(Message) << Answer;
  Sizes Size{uint32_t(Message.size() - sizeof Size), uint32_t(Bytes.size())};
  memcpy(Message.data(), &Size, sizeof Size);
  return Message += Bytes;
}

void transmit(int Socket, StringRef Message) {
  while (!Message.empty()) {
    ssize_t Count =
        sys::RetryAfterSignal(-1, send, Socket, Message.data(), Message.size(), MSG_NOSIGNAL);
    if (Count < 0)
      return;
    Message = Message.drop_front(Count);
  }
}

} // namespace livecxx
