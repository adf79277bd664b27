// Messages between the kernel and a frontend process, on a stream socket.
//
// A message is the sizes of its two parts, as native 32-bit integers, then a JSON value, then raw
// bytes. A request may carry one descriptor. Server.h lists the requests.

#pragma once

#include "Basic/Clang.h"

namespace livecxx {

struct Request {
  llvm::json::Object Fields;
  int Descriptor = -1;
};

/// Waits for a request. Gives nothing once the peer has gone, or has sent something else.
std::optional<Request> receive(int Socket);

std::string encode(const llvm::json::Value &Answer, llvm::StringRef Bytes = {});
/// Sends an encoded message. It allocates nothing, and a peer that has gone is no error.
void transmit(int Socket, llvm::StringRef Message);

} // namespace livecxx
