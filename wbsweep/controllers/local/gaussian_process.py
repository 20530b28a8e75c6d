"""Gaussian process regression: a Matérn 5/2 kernel with a length scale for each axis, fitted under priors."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

Array = NDArray[np.float64]

# Log-normal priors, as (median, spread), for standardised values on the unit cube.
LENGTH_PRIOR = (0.25, 0.5)  # times the root of the number of axes, as distances grow with that
SIGNAL_PRIOR = (1.0, 1.0)
NOISE_PRIOR = (1e-3, 2.5)
OFFSET_VARIANCE = 1.0  # of the unknown constant mean


class GaussianProcess:
    def __init__(self, x: Array, y: Array, axis_of_column: NDArray[np.intp]) -> None:
        self._x, self._y, self._axis_of_column = x, y, axis_of_column
        axes = int(axis_of_column.max()) + 1
        length_prior = (LENGTH_PRIOR[0] * np.sqrt(axes), LENGTH_PRIOR[1])
        medians, self._spreads = np.array([SIGNAL_PRIOR, NOISE_PRIOR, *[length_prior] * axes]).T
        self._centres = np.log(medians)
        bounds = np.transpose([self._centres - 3 * self._spreads, self._centres + 3 * self._spreads])
        options = {"maxiter": 30, "ftol": 1e-4}
        fit = minimize(self._cost, self._centres, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        self.cost = float(fit.fun)  # the negative log posterior
        self._use(fit.x)

    def predict(self, x: Array) -> tuple[Array, Array]:
        """The mean and standard deviation at each row, without the noise."""
        covariance = self._covariance(cdist(self._x / self._lengths, x / self._lengths))
        explained = (solve_triangular(self._factor, covariance, lower=True, check_finite=False) ** 2).sum(0)
        variance = np.maximum(self._signal + OFFSET_VARIANCE - explained, 1e-12)
        return self._weights @ covariance, np.sqrt(variance)

    def observe(self, x: Array, y: Array) -> None:
        """Take in further rows, keeping the kernel as it was fitted."""
        self._x, self._y = np.vstack([self._x, x]), np.append(self._y, y)
        self._solve()

    def _covariance(self, distances: Array) -> Array:
        r = np.sqrt(5) * distances
        covariance: Array = self._signal * (1 + r + r * r / 3) * np.exp(-r) + OFFSET_VARIANCE
        return covariance

    def _use(self, logs: Array) -> None:
        self._signal, self.noise = np.exp(logs[:2])
        self._lengths = np.exp(logs[2:])[self._axis_of_column]
        self._solve()

    def _solve(self) -> None:
        self._distances = cdist(self._x / self._lengths, self._x / self._lengths)
        noisy = self._covariance(self._distances) + self.noise * np.eye(len(self._y))
        self._factor = cholesky(noisy, lower=True, check_finite=False)
        self._weights = cho_solve((self._factor, True), self._y, check_finite=False)

    def _cost(self, logs: Array) -> tuple[float, Array]:
        """With its gradient: equations 5.8 and 5.9 of Rasmussen and Williams, plus the priors."""
        self._use(logs)
        inverse = cho_solve((self._factor, True), np.eye(len(self._y)), check_finite=False)
        slack = (inverse - np.outer(self._weights, self._weights)) / 2
        r, scaled = np.sqrt(5) * self._distances, self._x / self._lengths
        pull = slack * self._signal * 5 / 3 * (1 + r) * np.exp(-r)
        by_column = 2 * (pull.sum(axis=0) @ scaled**2 - (scaled * (pull @ scaled)).sum(axis=0))
        gradient = [
            (slack * (self._covariance(self._distances) - OFFSET_VARIANCE)).sum(),
            np.trace(slack) * self.noise,
            *np.bincount(self._axis_of_column, by_column),
        ]
        off_centre = (logs - self._centres) / self._spreads
        cost = (self._y @ self._weights + off_centre @ off_centre) / 2 + np.log(np.diag(self._factor)).sum()
        return cost, gradient + off_centre / self._spreads
