"""Small arrays of the kinds that predictors do not suit: tables, labels, repeats and bit fields."""

import numpy as np


def walk(rng, *shape):
    return rng.standard_normal(shape).cumsum(axis=0)


def wave(rng, rows=120, columns=200):
    y, x = np.ogrid[:rows, :columns]
    return 280 + 10 * np.sin(y / 17) * np.cos(x / 23) + 0.02 * rng.standard_normal((rows, columns))


def groomed(rng, kept=11):
    """As netCDF's BitGroom, which clears and sets the dropped bits by turns."""
    bits, dropped = wave(rng, 120, 201).astype("f4").view("u4"), np.uint32(2 ** (23 - kept) - 1)
    odd = np.arange(bits.size).reshape(bits.shape) % 2 == 1
    return np.where(odd, bits | dropped, bits & ~dropped).view("f4")


def time_stamps(rng):
    return 1_700_000_000_123_000_000 + 60_000_000_000 * (20 * walk(rng, 20_000)).astype("i8")


def calibrated(rng):
    return np.rint(4 * walk(rng, 800, 40)) * rng.uniform(1e-14, 3e-14, 40)


def leads(rng):
    one, two = (30 * walk(rng, 2, 6000).T.cumsum(axis=0)).astype("i2").T
    return np.stack([one, two, two - one, -(one + two) // 2, one - two // 2], axis=1)


def weather(rng):
    rows = 4000
    columns = [
        np.round(15 + 0.3 * walk(rng, rows), 1),
        10.0 * rng.integers(0, 36, rows),
        rng.poisson(8, rows) * 1.15078,
        np.where(rng.random(rows) < 0.8, np.nan, rng.poisson(20, rows)),
        np.round(1010 + 0.2 * walk(rng, rows), 1),
    ]
    return np.stack(columns, axis=1)


def sorted_rows(rng):
    """The column indices of a sparse matrix."""
    return rng.geometric(0.02, (60, 400)).cumsum(axis=1).astype("i4").ravel()


def labels(rng):
    y, x = np.ogrid[:200, :240]
    centers = rng.uniform(0, 240, (40, 2))
    nearest = np.argmin([np.hypot(y - a, x - b) for a, b in centers], axis=0)
    return rng.integers(0, 60_000, 40).astype("i4")[nearest]


def normalised_counts(rng):
    """Each row has a few values of its own."""
    return np.log1p(rng.geometric(0.6, (100, 250)) * rng.uniform(1, 9, (100, 1))).astype("f4").ravel()


def phrases(rng):
    book = [rng.zipf(1.2, length) * 7919 % 50_000 for length in rng.integers(2, 12, 400)]
    return np.concatenate([book[i % 400] for i in rng.zipf(1.1, 4000)]).astype("i4")


def record_of_copies(rng):
    rows = np.zeros(50, "i4,f8,f4")
    for name in rows.dtype.names:
        rows[name] = 1e4 * rng.standard_normal(50)
    return rows[rng.integers(0, 50, 6000)]


def serial_numbers(_rng):
    return np.array([f"cell_{i:07}" for i in range(20_000)], "S12")


def sparse_events(rng):
    return rng.poisson(0.001, (400, 500)).astype("i4")


def flawed_tiles(rng):
    values = np.resize(rng.integers(0, 256, 900), 200_000)
    return np.where(rng.random(values.size) < 0.1, rng.integers(0, 256, values.size), values).astype("u1")


def wide_table(rng):
    """Each column has a few values of its own."""
    return np.stack([rng.choice(rng.random(2 + i % 9), 1000) for i in range(150)], axis=1).astype("f4")


def joined_records(rng):
    """A station's number and place, and a reading."""
    rows, stations = np.zeros(25_000, "i8,f8,f8,f4"), rng.integers(0, 200, 25_000)
    rows["f0"], rows["f3"] = stations, rng.standard_normal(rows.size)
    rows["f1"], rows["f2"] = rng.random((2, 200))[:, stations]
    return rows


def sessions(rng):
    """Each event names one of the few dozen sessions that are open, and new ones keep coming."""
    names = rng.integers(0, 1 << 62, 2100)
    return names[np.arange(12_000) // 6 + rng.integers(0, 56, 12_000)]


def codes(rng, letters):
    """Short names that recur, as of stations."""
    book = rng.integers(ord("A"), ord("Z") + 1, (500, letters), "u1").view(f"S{letters}").ravel()
    return book[rng.integers(0, 500, 64_000)]


def palette_bytes(rng):
    """A picture's bytes in one line. gzip matches its three-byte colours, and zstd does not."""
    return rng.integers(0, 256, (1000, 3), "u1")[rng.zipf(1.1, 90_000) % 1000].ravel()


def turns(period):
    return 2 * np.pi * np.arange(30_000) / period


KINDS = {
    "groomed": groomed,
    "tiled": lambda rng: np.tile(rng.standard_normal(700).astype("f4"), 40),
    "mirrored": lambda rng: np.pad(wave(rng, 60), ((0, 60), (0, 0)), "symmetric"),
    "time stamps": time_stamps,
    "calibrated": calibrated,
    "leads": leads,
    "weather": weather,
    "sorted rows": sorted_rows,
    "falling rows": lambda rng: sorted_rows(rng)[::-1].astype(">u2"),
    "labels": labels,
    "normalised counts": normalised_counts,
    "phrases": phrases,
    "bfloat16 bits": lambda rng: (rng.normal(0, 0.1, (100, 200)).astype("f4").view("u4") >> 16).astype("u2"),
    "bit fields": lambda rng: (rng.integers(0, 4, (20_000, 4)) << [0, 9, 19, 30]).sum(axis=1).astype("u4"),
    "record of copies": record_of_copies,
    "computed wave": lambda _: np.sin(turns(441)).astype(">f8"),
    "complex wave": lambda _: np.exp(1j * turns(1000)),
    "tenths": lambda _: np.arange(50_000) * 0.1,
    "serial numbers": serial_numbers,
    "dates": lambda _: (np.datetime64("1950-01-01") + np.arange(20_000)).astype("S10"),
    "sparse events": sparse_events,
    "short cycle": lambda rng: np.resize(rng.standard_normal(3), 100_000).astype("f4"),
    "flawed tiles": flawed_tiles,
    "enlarged": lambda rng: np.kron(rng.standard_normal((12, 160)), np.ones((3, 3))),
    "fractions": lambda rng: rng.integers(0, 30, 32_000) / rng.integers(1, 30, 32_000),
    "embeddings": lambda rng: rng.standard_normal((500, 32)).astype("f2")[rng.zipf(1.3, 6000) % 500],
    "wide table": wide_table,
    "joined records": joined_records,
    "sessions": sessions,
    "palette bytes": palette_bytes,
    "four-letter codes": lambda rng: codes(rng, 4),
    "five-letter codes": lambda rng: codes(rng, 5),
}


def make(kind):
    return KINDS[kind](np.random.default_rng(1))
