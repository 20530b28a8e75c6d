"""Bayesian search: the next points to try, given the outcomes so far."""

import itertools
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from scipy.spatial.distance import cdist

from wbsweep.agent.points import Params
from wbsweep.config.space import is_excluded
from wbsweep.config.sweep import Sweep
from wbsweep.controllers.local.cube import Cube
from wbsweep.controllers.local.gaussian_process import Array
from wbsweep.controllers.local.outcomes import Outcome, point_key
from wbsweep.controllers.local.surrogate import Surrogate

FIRST_RESULTS = 5  # needed before a model is fitted
MAX_RUNNING = 200  # the newest are taken into account
DRAWS = 500
FEW = 3
STEP_SIZES = (0.2, 0.1, 0.04, 0.015, 0.005)
STEPS = 150
MAX_LATTICE = 200_000  # points looked at, beyond those tried, before the space counts as used up


class Bayes:
    def __init__(self, sweep: Sweep, seed: int) -> None:
        self._sweep, self._seed = sweep, seed
        self._cube = Cube(sweep)
        self._positions: dict[str, list[float] | None] = {}

    def suggest(self, outcomes: Mapping[str, Outcome]) -> Iterator[Params]:
        """New points, each chosen as if those before it were running. It ends when none is left."""
        cube, taken = self._cube, set(outcomes)
        random = np.random.default_rng([self._seed, len(outcomes)])
        positions, losses = self._locate(outcomes)
        running = np.isnan(losses)
        surrogate, best = None, positions[:0]
        if np.isfinite(losses).sum() >= FIRST_RESULTS:
            ended = cube.features(positions[~running])
            surrogate = Surrogate(ended, losses[~running], cube.axis_of_column, random)
            surrogate.expect(cube.features(positions[running][-MAX_RUNNING:]))
            best = positions[np.argsort(losses)[:1]]
        # A third failure in a row would make an agent take its machine for broken.
        must_retreat = np.isinf(losses[~running][-2:]).sum() == 2 and np.isfinite(losses).any()
        while True:
            if must_retreat:
                candidates, must_retreat = self._retreat(positions, losses, random), False
            elif surrogate:
                candidates = self._climb(surrogate.promise, best, random)
            else:
                candidates = self._spread(positions, random)
            rest = itertools.islice(cube.lattice(), len(taken) + MAX_LATTICE)
            for position in itertools.chain(candidates, rest):
                params = cube.params(position)
                key = point_key(self._sweep, params)
                if key not in taken and not is_excluded(self._sweep, params):
                    break
            else:
                return
            yield params
            taken.add(key)
            positions = np.vstack([positions, position])
            if surrogate:
                surrogate.expect(cube.features(position[None]))

    def _locate(self, outcomes: Mapping[str, Outcome]) -> tuple[Array, Array]:
        """Positions and losses, with NaN for the points that have none yet."""
        for key in outcomes.keys() - self._positions.keys():
            self._positions[key] = self._cube.locate(outcomes[key].params)
        inside = [key for key in outcomes if self._positions[key]]
        positions = np.array([self._positions[key] for key in inside]).reshape(-1, len(self._cube.axes))
        return positions, np.array([outcomes[key].loss for key in inside], dtype=float)

    def _spread(self, positions: Array, random: np.random.Generator) -> Array:
        """Random candidates; of the first few, the one farthest from the known points leads."""
        candidates = random.random((DRAWS, len(self._cube.axes)))
        if len(positions):
            few = candidates[:FEW]
            gaps = cdist(self._cube.features(few), self._cube.features(positions)).min(axis=1)
            few[:] = few[np.argsort(-gaps)]
        return candidates

    def _retreat(self, positions: Array, losses: Array, random: np.random.Generator) -> Array:
        """Random candidates; those near a success and far from every failure lead."""
        candidates = random.random((DRAWS, len(self._cube.axes)))
        gaps = cdist(self._cube.features(candidates), self._cube.features(positions))
        safety = gaps[:, np.isinf(losses)].min(axis=1) - 2 * gaps[:, np.isfinite(losses)].min(axis=1)
        ranked: Array = candidates[np.argsort(-safety)]
        return ranked

    def _climb(self, promise: Callable[[Array], Array], best: Array, random: np.random.Generator) -> Array:
        """Candidates, the most promising first: random ones, then ever smaller steps from the best."""
        is_ordered = np.array([axis.is_ordered for axis in self._cube.axes])
        size = len(is_ordered)
        candidates = random.random((DRAWS, size))
        scores = promise(self._cube.features(candidates))
        for step_size in STEP_SIZES:
            starts = np.vstack([best, candidates[np.argsort(-scores)[:4]]])
            starts = starts[random.integers(len(starts), size=STEPS)]
            stepped = np.where(is_ordered, starts + random.normal(0, step_size, starts.shape), starts)
            is_redrawn = random.random(starts.shape) < 0.3 / size
            stepped = np.where(is_redrawn, random.random(starts.shape), stepped.clip(0, 1))
            candidates = np.vstack([candidates, stepped])
            scores = np.append(scores, promise(self._cube.features(stepped)))
        ranked: Array = candidates[np.argsort(-scores)]
        return ranked
