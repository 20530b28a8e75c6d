"""What the engines minimise: test functions, a mixed space, and scikit-learn tuning tasks."""

import functools
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn import datasets, ensemble, linear_model, metrics, model_selection, neural_network, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler, scale

warnings.filterwarnings("ignore", category=ConvergenceWarning)


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    parameters: dict[str, dict]  # as in a sweep file
    loss: Callable[..., float]
    optimum: float | None = None  # if unknown, the lowest loss that any run of any engine finds
    held_out: bool = False  # not run until the engine was settled


def uniform(low: float, high: float) -> dict:
    return {"distribution": "uniform", "min": float(low), "max": float(high)}


def log(low: float, high: float) -> dict:
    return {"distribution": "log_uniform_values", "min": float(low), "max": float(high)}


def integer(low: int, high: int) -> dict:
    return {"distribution": "int_uniform", "min": low, "max": high}


def choice(*values: object) -> dict:
    return {"values": list(values)}


def on_box(name: str, function: Callable, size: int, low: float, high: float, **more) -> Problem:
    names = [f"x{index}" for index in range(size)]
    box = {name: uniform(low, high) for name in names}
    return Problem(name, box, lambda **point: function(np.array([point[name] for name in names])), **more)


def branin(x: float, y: float) -> float:
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def hartmann(x: np.ndarray) -> float:
    widths = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    return -np.dot([1, 1.2, 3, 3.2], np.exp(-(widths * (x - np.divide(centres, 1e4)) ** 2).sum(axis=1)))


def rosenbrock(x: np.ndarray) -> float:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def ackley(x: np.ndarray) -> float:
    return 20 + math.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean())) - np.exp(np.cos(2 * math.pi * x).mean())


def styblinski_tang(x: np.ndarray) -> float:
    return (x**4 - 16 * x**2 + 5 * x).sum() / 2


def made_up_training(lr: float, decay: float, dropout: float, layers: int, batch: int, rule: str) -> float:
    """The best learning rate depends on the update rule and the batch size, and a high one diverges."""
    best_lr, handicap = {"adam": (1e-3, 0.05), "sgd": (3e-2, 0.0), "rmsprop": (3e-4, 0.12)}[rule]
    excess = math.log10(lr / best_lr / math.sqrt(batch / 64))
    if excess > 1.5:
        return 10.0
    return (
        handicap
        + 0.25 * excess**2
        + 0.02 * math.log10(decay / 3e-4) ** 2
        + 1.5 * (dropout - 0.03 * layers) ** 2
        + 0.15 * math.log(layers / 6) ** 2
        + 0.02 * math.log2(batch / 32) ** 2
    )


@functools.cache
def split(dataset: str) -> tuple[np.ndarray, ...]:
    """Small, so that a trial takes milliseconds."""
    x, y = getattr(datasets, f"load_{dataset}")(return_X_y=True)
    y = scale(y) if dataset == "diabetes" else y
    x, x_test, y, y_test = model_selection.train_test_split(x, y, train_size=300, random_state=0)
    scaler = StandardScaler().fit(x)
    return scaler.transform(x), y, scaler.transform(x_test), y_test


def squared_error(model, dataset: str) -> float:
    x, y, x_test, y_test = split(dataset)
    return metrics.mean_squared_error(y_test, model.fit(x, y).predict(x_test))


def log_loss(model, dataset: str) -> float:
    x, y, x_test, y_test = split(dataset)
    return metrics.log_loss(y_test, model.fit(x, y).predict_proba(x_test))


def svr(**params) -> float:
    return squared_error(svm.SVR(max_iter=5000, **params), "diabetes")


def sgd(**params) -> float:
    model = linear_model.SGDClassifier("log_loss", penalty="elasticnet", tol=None, random_state=0, **params)
    return log_loss(model, "breast_cancer")


def boosting(**params) -> float:
    model = ensemble.GradientBoostingClassifier(n_estimators=15, random_state=0, **params)
    return log_loss(model, "breast_cancer")


def mlp(width: int, **params) -> float:
    return log_loss(neural_network.MLPClassifier((width,), max_iter=8, random_state=0, **params), "digits")


MADE_UP_TRAINING = {
    "lr": log(1e-5, 1),
    "decay": log(1e-6, 1e-1),
    "dropout": uniform(0, 0.6),
    "layers": integer(1, 8),
    "batch": choice(16, 32, 64, 128, 256),
    "rule": choice("adam", "sgd", "rmsprop"),
}
SVR = {"C": log(1e-2, 1e3), "gamma": log(1e-4, 10), "epsilon": log(1e-3, 1)}
SGD = {
    "alpha": log(1e-6, 1),
    "eta0": log(1e-4, 10),
    "l1_ratio": uniform(0, 1),
    "max_iter": integer(2, 30),
    "learning_rate": choice("constant", "invscaling", "optimal"),
}
BOOSTING = {
    "learning_rate": log(1e-2, 2),
    "max_depth": integer(1, 6),
    "min_samples_leaf": integer(1, 60),
    "subsample": uniform(0.3, 1),
    "max_features": uniform(0.05, 0.6),
}
MLP = {
    "learning_rate_init": log(1e-4, 0.3),
    "alpha": log(1e-6, 10),
    "width": integer(8, 64),
    "batch_size": choice(32, 64, 128, 256),
    "activation": choice("relu", "tanh", "logistic"),
    "solver": choice("adam", "sgd"),
}

PROBLEMS = [
    Problem("Branin", {"x": uniform(-5, 10), "y": uniform(0, 15)}, branin, optimum=0.397887),
    on_box("Hartmann-6", hartmann, 6, 0, 1, optimum=-3.32237),
    on_box("Rosenbrock-4", rosenbrock, 4, -2, 2, optimum=0),
    on_box("Ackley-4", ackley, 4, -10, 25, optimum=0),  # off centre, where no engine starts
    Problem("Mixed space", MADE_UP_TRAINING, made_up_training, optimum=0),
    Problem("SVR on diabetes", SVR, svr),
    Problem("SGD on breast cancer", SGD, sgd),
    Problem("Boosting on breast cancer", BOOSTING, boosting),
    on_box("Styblinski-Tang-4", styblinski_tang, 4, -5, 5, optimum=-39.166166 * 4, held_out=True),
    Problem("MLP on digits", MLP, mlp, held_out=True),
]
