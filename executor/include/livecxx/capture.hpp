// How running code hands an object to the kernel. Part of every session's prelude.

#pragma once

/// Blocks until the kernel has read what it needs of `object`.
extern "C" void __livecxx_send(unsigned long message, unsigned long type, const void *object);
/// Copies the first `size` bytes of the kernel's answer to the last message.
extern "C" void __livecxx_reply(void *answer, unsigned long size);

namespace __livecxx {

/// The number by which the kernel knows `T`. The frontend writes each instantiation's body.
template <class T> unsigned long type_id() { return 0; }

} // namespace __livecxx
