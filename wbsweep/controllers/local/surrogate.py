"""How much each point promises, given the results so far."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import erfcx, log_ndtr

from wbsweep.controllers.local.gaussian_process import Array, GaussianProcess

# Fitting is cubic in the results, so past this many it takes the best ones and a sample of the rest.
MAX_RESULTS = 200
MAX_LEAP = 5
FAILURE_MARGIN = 0.4  # in standard deviations of the results
KNEES = (0.3, 3, 100)  # where the scale turns from linear to logarithmic, in median distances from the best


class Surrogate:
    def __init__(
        self, x: Array, losses: Array, axis_of_column: NDArray[np.intp], random: np.random.Generator
    ) -> None:
        """A loss that is not finite is a failure. Those have a model of their own, so that a trial which
        died of bad luck does not spoil what is known of its neighbours."""
        failed = ~np.isfinite(losses)
        ranked = np.argsort(losses[~failed])
        kept = np.append(ranked[: MAX_RESULTS // 2], random.permutation(ranked[MAX_RESULTS // 2 :]))
        kept = kept[:MAX_RESULTS]
        known = x[~failed][kept]
        self._loss = _fit_warped(known, losses[~failed][kept], axis_of_column)
        self._best = self._loss.predict(known)[0].min()
        self._failure: GaussianProcess | None = None
        if failed.any():
            kept = random.permutation(len(x))[:MAX_RESULTS]
            self._learn_failures(x[kept], failed[kept], axis_of_column)

    def _learn_failures(self, x: Array, failed: NDArray[np.bool_], axis_of_column: NDArray[np.intp]) -> None:
        self._failure = GaussianProcess(x, 2.0 * failed - 1, axis_of_column)
        # All that is unknown about a region where trials fail would keep drawing them in. So a failure
        # counts as a little worse than predicted, and clearly worse than the best beside another one.
        neighbour = cdist(x[failed], x).argsort(axis=1)[:, 1]
        mean, deviation = self._loss.predict(x[failed])
        floor = np.where(failed[neighbour], self._best + FAILURE_MARGIN, -np.inf)
        self._loss.observe(x[failed], np.maximum(mean + deviation, floor))

    def expect(self, x: Array) -> None:
        """Take running trials to end a little worse than predicted: there is nothing to gain beside them."""
        mean, deviation = self._loss.predict(x)
        mean += deviation / 2
        self._loss.observe(x, mean)
        self._best = mean.min(initial=self._best)

    def promise(self, x: Array) -> Array:
        """The logarithm of the expected improvement, times the chance that the trial does not fail."""
        mean, deviation = self._loss.predict(x)
        promise: Array = np.log(deviation) + _log_improvement((self._best - mean) / deviation)
        if self._failure:
            mean, deviation = self._failure.predict(x)
            promise += log_ndtr(-mean / np.sqrt(deviation**2 + self._failure.noise))
        return promise


def _fit_warped(x: Array, losses: Array, axis_of_column: NDArray[np.intp]) -> GaussianProcess:
    """Losses have long tails: one diverged trial would flatten the differences among the good ones.
    So they are put on a logarithmic scale, of the strength that explains them best."""
    scaled = losses / (np.abs(losses).max() or 1)
    excess = scaled - scaled.min()
    if not excess.any():
        return GaussianProcess(x, excess, axis_of_column)
    # Past the best third, no value lies more than MAX_LEAP times as far out as the one before it.
    levels, level = np.unique(excess, return_inverse=True)
    start = len(levels) // 3 + 1
    leaps = np.minimum(np.diff(np.log(levels[start:])), np.log(MAX_LEAP))
    levels[start + 1 :] = levels[start] * np.exp(np.cumsum(leaps))
    excess = levels[level]
    typical = np.median(excess[excess > 0])
    fits = []
    for knee in KNEES:
        warped = np.log(excess + knee * typical)
        fit = GaussianProcess(x, (warped - warped.mean()) / warped.std(), axis_of_column)
        fits.append((fit.cost + warped.sum() + len(x) * np.log(warped.std()), fit))
    return min(fits, key=lambda each: each[0])[1]


def _log_improvement(z: Array) -> Array:
    """log(pdf(z) + z cdf(z)), in a form that does not round to zero far below the best."""
    z = np.clip(z, -1e4, 30)
    logs: Array = -z * z / 2 + np.log(1 / np.sqrt(2 * np.pi) + z / 2 * erfcx(-z / np.sqrt(2)))
    return logs
