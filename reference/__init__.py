"""A slow decoder of h5warp's stored format, which follows docs/format.md and the pages that it names.

It shares no code with the product, so that each checks the other and the specification.
"""

from .cd_values import decode_chunk
from .frame import decode
from .reading import DamagedError, TooNewError

__all__ = ["DamagedError", "TooNewError", "decode", "decode_chunk"]
