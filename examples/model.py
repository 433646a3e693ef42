"""A small weather model that knows nothing of h5warp.

Try it with `h5warp run --abs 0.01 -- python model.py out.h5`.
"""

import sys

import h5py
import numpy as np

STEPS, ROWS, COLUMNS = 24, 360, 720

latitude, longitude = np.meshgrid(np.linspace(-90, 90, ROWS), np.linspace(0, 360, COLUMNS), indexing="ij")

with h5py.File(sys.argv[1], "w") as file:
    file.create_dataset("lat", data=latitude)
    file.create_dataset("lon", data=longitude)
    file.create_dataset("hour", data=np.arange(STEPS))
    temperature = file.create_dataset("temperature", (STEPS, ROWS, COLUMNS), "f4")
    for hour in range(STEPS):
        sun = np.cos(np.radians(longitude + 15 * hour))
        temperature[hour] = (250 + (45 + 5 * sun) * np.cos(np.radians(latitude))).astype("f4")
