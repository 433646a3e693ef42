"""Checks a decoder against the frozen files.

Usage: check_decoder.py COMMAND...
The command is run for each stored chunk, which it must decode from standard input to standard output.
"""

import functools
import subprocess
import sys
import zlib

from format_support import read_directly, wrongly_read

import reference


def run_decoder(stored, _raw_size):
    return subprocess.run(sys.argv[1:], input=stored, stdout=subprocess.PIPE, check=True, timeout=120).stdout


def read(dataset):
    try:
        return read_directly(dataset, functools.partial(reference.decode_chunk, decode_stored=run_decoder))
    except (subprocess.CalledProcessError, ValueError, zlib.error) as error:  # no result, or an unusable one
        print(f"{dataset.name}: {error}", file=sys.stderr)
        return b""


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    wrong = wrongly_read(read)
    if wrong:
        sys.exit(f"Decoded wrongly: {', '.join(wrong)}")
    print("Every frozen dataset decodes to its known bytes.")
