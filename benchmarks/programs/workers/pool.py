"""Heat flow in many random media, on a pool of spawned processes with one on each core."""

import multiprocessing

import numpy as np
import scipy.sparse as sp

SIDE, STEPS = 300, 600


def heat_left(seed: int) -> float:
    step = sp.diags_array([-1.0, 1.0], offsets=[0, -1], shape=(SIDE + 1, SIDE))
    same = sp.eye_array(SIDE)
    gradient = sp.vstack([sp.kron(step, same), sp.kron(same, step)], format="csr")
    conductance = sp.diags_array(np.random.default_rng(seed).random(gradient.shape[0]))
    update = sp.eye_array(SIDE**2, format="csr") - 0.2 * (gradient.T @ conductance @ gradient)
    heat = np.ones(SIDE**2)
    for _ in range(STEPS):
        heat = update @ heat
    return float(heat.mean())


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool() as pool:
        print(np.mean(pool.map(heat_left, range(48))))
