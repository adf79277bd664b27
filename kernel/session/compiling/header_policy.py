"""Which headers see the macros that describe this processor, such as ``__AVX__``.

A header must give a cell the layouts that it gave the library which was built from it, and that was
built for any processor unless the flags say otherwise. So headers see only the baseline's macros,
while the code is still generated for this processor. frontend/Lex/ProcessorMacros.h does it.
"""

from collections.abc import Sequence

from livecxx.kernel import bundle
from livecxx.kernel.session.compiling.frontend import Fields

# The known libraries whose speed comes from those macros, and whose layouts others can hold still.
_TUNED = (
    {
        "path_part": "/Eigen/",
        "defines": {"EIGEN_MAX_ALIGN_BYTES": "16", "EIGEN_MALLOC_ALREADY_ALIGNED": "1"},
        "unless": [
            *("EIGEN_MAX_ALIGN_BYTES", "EIGEN_MAX_STATIC_ALIGN_BYTES", "EIGEN_DONT_VECTORIZE"),
            *("EIGEN_DONT_ALIGN", "EIGEN_DONT_ALIGN_STATICALLY", "EIGEN_MALLOC_ALREADY_ALIGNED"),
        ],
    },
)


def header_policy(flags: Sequence[str]) -> Fields:
    """The fields of the frontend's ``HeaderPolicy``, for a session with these flags."""
    # The frontend ignores those that name no feature, as -m64 does not.
    names = [flag.removeprefix("-m") for flag in flags if flag.startswith("-m")]
    features = [f"-{name[3:]}" if name.startswith("no-") else f"+{name}" for name in names]
    has_wide_vectors = any(name.startswith(("avx", "fma", "f16c")) for name in names)
    return {
        "is_native": any(name.startswith("arch=") for name in names),
        "features": features,
        "own_folder": f"{bundle.ROOT}/",
        "tuned": () if has_wide_vectors else _TUNED,
    }
