"""Fitting the evaluation to samples, by Adam on the logistic loss.

The gradient is a kernel because each sample touches only twenty rows: a general library spends
ten times as long on the same sparse sums.
"""

import numpy as np
from numpy.typing import NDArray

from oware_agents._players.engine.evaluation import (
    FEATURES,
    LARGEST,
    OUTPUT_SCALE,
    POINTS_A_LOGIT,
    ROW_SCALE,
    UNITS,
    WEIGHTS,
    Weights,
)
from oware_env._support.jit import kernel_with

Floats = NDArray[np.float32]
Model = dict[str, Floats]

_SCALES = {"rows": ROW_SCALE, "outputs": OUTPUT_SCALE, "seed_values": POINTS_A_LOGIT}
_BATCH = 4096
_DECAY = 0.02


def first_model(random: np.random.Generator) -> Model:
    """Little more than a count of captures."""
    model = {name: random.normal(0, 0.03, shape).astype(np.float32) for name, _, shape in WEIGHTS}
    model["outputs"][:] = model["outputs"][0]
    model["seed_values"][:] = 0.25
    return model


def rounded(model: Model) -> Weights:
    return {name: np.rint(model[name] * _SCALES[name]).astype(np.int16) for name in model}


def unrounded(weights: Weights) -> Model:
    return {name: (weights[name] / _SCALES[name]).astype(np.float32) for name in weights}


@kernel_with(fastmath=True)
def _add_gradients(
    samples: np.ndarray, model: tuple[Floats, ...], gradients: tuple[Floats, ...], hidden: Floats
) -> float:
    """Add each sample's gradient to `gradients`, and return the sum of squared errors."""
    rows, outputs, seed_values = model
    row_gradients, output_gradients, seed_gradients = gradients
    squared_error = 0.0
    for index in range(len(samples)):
        sample = samples[index]
        features, phase = sample.features, sample.phase
        logit = seed_values[phase] * np.float32(sample.lead)
        for unit in range(UNITS):
            total = np.float32(0)
            for feature in range(FEATURES):
                total += rows[features[feature], unit]
            hidden[unit] = max(total, np.float32(0))
            logit += hidden[unit] * outputs[phase, unit]
        error = np.float32(1 / (1 + np.exp(-min(max(logit, -30), 30))) - sample.score)
        squared_error += float(error * error)
        seed_gradients[phase] += error * sample.lead
        for unit in range(UNITS):
            output_gradients[phase, unit] += error * hidden[unit]
            hidden[unit] = error * outputs[phase, unit] * np.float32(hidden[unit] > 0)
        for feature in range(FEATURES):
            row = features[feature]
            for unit in range(UNITS):
                row_gradients[row, unit] += hidden[unit]
    return squared_error


def _gradients(model: Model, samples: np.ndarray) -> tuple[Model, float]:
    gradients = {name: np.zeros_like(model[name]) for name in _SCALES}
    weights, hidden = tuple(model[name] for name in _SCALES), np.empty(UNITS, np.float32)
    return gradients, _add_gradients(samples, weights, tuple(gradients.values()), hidden)


def typical_error(model: Model, samples: np.ndarray) -> float:
    """The root mean square of the error in the expected score."""
    return float(np.sqrt(_gradients(model, samples)[1] / len(samples)))


def fit(
    model: Model, samples: np.ndarray, epochs: int, rate: float, random: np.random.Generator
) -> None:
    """Improve `model` in place, at a learning rate that falls from `rate` to nothing."""
    samples = samples.view(f"V{samples.itemsize}")[random.permutation(len(samples))].view(
        samples.dtype
    )
    batches = np.array_split(samples, max(len(samples) // _BATCH, 1))
    order = np.concatenate([random.permutation(len(batches)) for _ in range(epochs)])
    means = {name: np.zeros_like(weights) for name, weights in model.items()}
    squares = {name: np.zeros_like(weights) for name, weights in model.items()}
    for step, batch in enumerate(order.tolist(), 1):
        pace = rate * (1 - (step - 1) / len(order))
        correction = (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for name, gradient in _gradients(model, batches[batch])[0].items():
            gradient += 1e-12  # Or the means of unused rows decay to denormals, which are slow.
            means[name] += 0.1 * (gradient - means[name])
            squares[name] += 0.001 * (gradient * gradient - squares[name])
            model[name] *= 1 - pace * _DECAY
            model[name] -= pace * correction * means[name] / (np.sqrt(squares[name]) + 1e-2)
            largest = LARGEST[name] / _SCALES[name]
            np.clip(model[name], -largest, largest, out=model[name])
