// What `import std;` and `import std.compat;` stand for.

#ifndef __LIVECXX_STD_MODULE
#define __LIVECXX_STD_MODULE

#include <bits/stdc++.h>

// As in libstdc++'s own module, the parallel algorithms must not need TBB.
#undef _GLIBCXX_USE_TBB_PAR_BACKEND
#define _GLIBCXX_USE_TBB_PAR_BACKEND 0
#include <execution>

#endif
