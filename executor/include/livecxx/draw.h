// Draws an object and all that it points to, from anywhere in a cell of C. See docs/debugging.md.

#pragma once

#ifdef __cplusplus
#error "this header is for C: include <livecxx/draw.hpp>, and call livecxx::draw"
#endif

#include <stdio.h>
#include <string.h>

void __livecxx_reply(void *, unsigned long);
/// The number by which the kernel knows the type that is pointed to. The frontend puts that in the
/// place of each call, so the argument is not evaluated.
unsigned long __livecxx_type_id(const volatile void *);

/// It sends the `draw_message` and the `draw_request` of <livecxx/messages.hpp>.
__attribute__((noinline, unused)) static void
__livecxx_draw(const volatile void *_Object, unsigned long _Type, const char *_Name) {
  const void *_End = __builtin_frame_address(0);
  const unsigned long _Request[] = {
      (unsigned long)_Object, 0, 0, 0, (unsigned long)_End, (unsigned long)_Name, strlen(_Name)};
  char _Error[512] = {0};
  __livecxx_send(4, _Type, _Request);
  __livecxx_reply(_Error, sizeof _Error - 1);
  if (*_Error)
    fprintf(stderr, "%s\n", _Error);
}

/// Shows a variable, or any other lvalue, as boxes and arrows.
#define livecxx_draw(object) __livecxx_draw(&(object), __livecxx_type_id(&(object)), #object)
