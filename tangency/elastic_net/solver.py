"""An active-set solver for `phi'(G + ridge I)phi/2 - b'phi + tau |phi|_1`."""

import numpy as np

from tangency.arrays import Floats, compiled


@compiled
def _descend(gram: Floats, b: Floats, ridge: float, tau: float, positive: bool, phi: Floats) -> None:
    signs = np.sign(phi)
    for _ in range(100 * len(b) + 100):
        active = np.flatnonzero(signs)
        if len(active):
            block = gram[active][:, active] + ridge * np.eye(len(active))
            target = np.linalg.solve(block, b[active] - tau * signs[active])
            length, blocking = 1.0, -1
            for k, j in enumerate(active):
                if target[k] * signs[j] <= 0 and phi[j] / (phi[j] - target[k]) <= length:
                    length, blocking = phi[j] / (phi[j] - target[k]), j
            for k, j in enumerate(active):
                phi[j] += length * (target[k] - phi[j])
            if blocking >= 0:
                phi[blocking] = signs[blocking] = 0.0
                continue
        gradient = b - gram @ phi
        pull = (gradient if positive else np.abs(gradient)) * (signs == 0)
        entering = np.argmax(pull)
        if pull[entering] <= tau + 1e-12:
            return
        signs[entering] = np.sign(gradient[entering])
    raise ArithmeticError("the Elastic Net did not converge")


@compiled
def solve(gram: Floats, b: Floats, ridges: Floats, taus: Floats, positive: bool) -> Floats:
    fits = np.zeros((len(taus), len(b)))
    for p in range(len(taus)):
        fits[p] = fits[p - 1]
        _descend(gram, b, ridges[p], taus[p], positive, fits[p])
    return fits


@compiled
def held_out(
    z: Floats, gram: Floats, b: Floats, inverse_sd: Floats, ridges: Floats, taus: Floats, positive: bool
) -> tuple[Floats, Floats]:
    n, size = z.shape
    fits = solve(gram, b, ridges, taus, positive)
    mean, variance, returns = np.empty(len(taus)), np.empty(len(taus)), np.empty(n)
    for p, phi in enumerate(fits):
        signs = np.sign(phi)
        active = np.flatnonzero(signs)
        pivoted = np.eye(size)
        if len(active):
            inverse = np.linalg.inv(gram[active][:, active] + ridges[p] * np.eye(len(active)))
            pivoted[:, active] = -(gram[:, active] @ inverse)
            for k, j in enumerate(active):
                pivoted[j][active] = inverse[k]
        shifts = z @ pivoted.T / (n - 1)
        gradient = b - gram @ phi
        for t in range(n):
            fitted = leverage = total = 0.0
            for j in active:
                fitted += z[t, j] * phi[j]
                leverage += z[t, j] * shifts[t, j]
            error = (1 - fitted) / (1 - leverage)
            holds = leverage < 0.999
            for j in range(size):
                if signs[j]:
                    value = phi[j] - error * shifts[t, j]
                    holds &= value * signs[j] > 0
                    total += value * inverse_sd[j]
                else:
                    value = gradient[j] - error * shifts[t, j]
                    holds &= (value if positive else abs(value)) <= taus[p] + 1e-12
            returns[t] = (1 - error) / abs(total)
            if not holds:
                own = phi.copy()
                row = z[t] / (n - 1)
                _descend(gram - np.outer(row, z[t]), b - row, ridges[p], taus[p], positive, own)
                returns[t] = z[t] @ own / abs(own @ inverse_sd)
        mean[p], variance[p] = returns.mean(), returns.var() * n / (n - 1)
    return mean, variance
