"""The frozen files, and a way to read a dataset without the plugin."""

import hashlib
import sys
import zlib
from pathlib import Path

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # for the reference decoder

FILTER = 41700
FROZEN = Path(__file__).parent / "frozen"


def frozen_digests():
    """The SHA-256 of each file, and of each dataset's bytes under the name FILE/DATASET."""
    lines = (FROZEN / "SHA256").read_text().splitlines()
    return {name: digest for digest, name in map(str.split, lines)}


def frozen_datasets():
    """Each dataset, open, with its name and digest."""
    for name, digest in frozen_digests().items():
        file_name, _, dataset_name = name.partition("/")
        if dataset_name:
            with h5py.File(FROZEN / file_name) as file:
                yield name, digest, file[dataset_name]


def wrongly_read(read):
    """The names of the frozen datasets for which `read` does not give the known bytes."""
    results = {
        name: hashlib.sha256(read(dataset)).hexdigest() == digest
        for name, digest, dataset in frozen_datasets()
    }
    assert results
    return [name for name, right in results.items() if not right]


def read_through_hdf5(dataset):
    """The elements as the file has them, with no conversion."""
    elements = np.empty(dataset.shape, f"V{dataset.id.get_type().get_size()}")
    dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, elements, dataset.id.get_type())
    return elements.tobytes()


def pipeline_of(dataset):
    """Each filter's number and cd_values, in the order of writing."""
    properties = dataset.id.get_create_plist()
    return [properties.get_filter(i)[0:3:2] for i in range(properties.get_nfilters())]


def undo_filter(number, cd_values, data):
    if number == h5py.h5z.FILTER_DEFLATE:
        return zlib.decompress(data)
    if number == h5py.h5z.FILTER_FLETCHER32:
        return data[:-4]
    assert number == h5py.h5z.FILTER_SHUFFLE
    whole = len(data) - len(data) % cd_values[0]
    return np.frombuffer(data[:whole], "u1").reshape(cd_values[0], -1).T.tobytes() + data[whole:]


def read_directly(dataset, decode_chunk):
    """The same from the stored chunks, with `decode_chunk(cd_values, stored)` in place of the plugin."""
    elements = np.empty(dataset.shape, f"V{dataset.id.get_type().get_size()}")
    for box in dataset.iter_chunks():
        skipped, data = dataset.id.read_direct_chunk(tuple(side.start for side in box))
        assert not skipped
        for number, cd_values in reversed(pipeline_of(dataset)):
            data = decode_chunk(cd_values, data) if number == FILTER else undo_filter(number, cd_values, data)
        chunk = np.frombuffer(data, elements.dtype).reshape(dataset.chunks)
        elements[box] = chunk[tuple(map(slice, elements[box].shape))]
    return elements.tobytes()


def bfloat16_type():
    type_ = h5py.h5t.IEEE_F32LE.copy()
    type_.set_fields(15, 7, 8, 0, 7)
    type_.set_size(2)
    return type_
