/* What every cell of C has without an #include. A session loads this precompiled. A %%program may
 * be C89, which has only this kind of comment.
 *
 * <stdbool.h> and <complex.h> are left out, since many programs define `bool` or `I` themselves. */

#pragma once

/* A %%program has only what it includes. */
#ifndef __LIVECXX_PROGRAM

/* A cell could not ask for these any more: the C library's headers are read once. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
/* As macros, `isdigit` and its like would break the exercise of writing one's own. */
#define __NO_CTYPE

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* C11 took this out of <stdio.h>, but not out of the textbooks. */
__attribute__((deprecated("it cannot know the size of the array: use fgets"))) char *gets(char *);

/** Blocks until the kernel has read what it needs of the object. See <livecxx/capture.hpp>. */
void __livecxx_send(unsigned long, unsigned long, const void *);

#endif
