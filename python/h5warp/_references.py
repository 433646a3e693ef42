"""References to the chunks of an HDF5 file. kerchunk is imported on use, because it is optional."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

_EMBED_LIMIT = 64 << 20  # bytes; more would make references that are slow to load


def references(
    path: str | os.PathLike[str],
    *,
    url: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    embed_limit: int = _EMBED_LIMIT,
) -> dict[str, Any]:
    """kerchunk's references for an HDF5 or netCDF-4 file, through which Zarr reads it with no HDF5.

    The result is ready for `json.dump`. A dataset that cannot be served is left out with a warning.

    Args:
        path: A local path, or a URL that fsspec opens.
        url: Where readers will find the file, if not at `path`.
        storage_options: For fsspec.
        embed_limit: The most bytes of one dataset to copy into the references, where Zarr cannot read them
            in place.
    """
    try:
        import fsspec

        from ._kerchunk import Translator
    except ImportError as error:
        raise ImportError(f"{error}; references need `pip install 'h5warp[references]'`") from error

    system, inner_path = fsspec.core.url_to_fs(os.fspath(path), **(storage_options or {}))
    if url is None:
        url = (
            inner_path if "file" in system.protocol else os.fspath(path)
        )  # fsspec makes a local path absolute
    with system.open(inner_path, "rb") as file:
        translator = Translator(file, url, embed_limit)
        try:
            result = translator.references()
        finally:
            translator.close()
    for message in translator.warnings:
        warnings.warn(message, stacklevel=2)
    return result
