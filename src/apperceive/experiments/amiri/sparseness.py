"""Section 6.6: setting each layer's price from the share of its atoms that are active."""

import numpy as np

from apperceive.experiments.amiri.perceptors import data_of, learning, n_trials
from apperceive.experiments.design import Setup, Steps, experiment
from apperceive.reports.reproduction import Outcome
from apperceive.reports.reproduction_charts import Chart, Curves
from apperceive.reports.reproduction_claims import Claim, Estimate

_N_BATCHES = 100


@experiment("amiri", "6.9 6.10 6.11", "Setting the sparseness of each layer")
def activity_rule(setup: Setup) -> Steps[Outcome]:
    """Test the fit of the activity curves, and whether alpha settles."""
    count = setup.size(1, n_trials(setup))
    nets = yield [learning(setup, "CSCN", number, _N_BATCHES) for number in range(count)]
    curves = [curve for net in nets for curve in net.activity_curves_]
    paths = np.vstack([net.alpha_paths_ for net in nets])
    turns = [np.interp(np.log(c.turn), np.log(c.alphas), c.shares) / c.shares[0] for c in curves]
    claims = [
        Claim(
            "Activity turns from concave to convex as λ grows",
            "Activity at the fit's turning point, over the highest",
            Estimate.mean(turns),
            low=0.25,
            high=0.75,
        ),
        Claim(
            "A hyperbolic tangent fits it",
            "Root mean square misfit of the active share",
            Estimate.mean([np.sqrt(np.mean((c.fitted - c.shares) ** 2)) for c in curves]).within(0),
            high=0.05,
        ),
        Claim(
            "The adapted λ settles",
            "Its change in the last cycle (%)",
            Estimate.mean(100 * abs(paths[:, -1] / paths[:, -2] - 1)).within(0),
            high=10,
        ),
    ]
    layers = {f"Layer {k}": each for k, each in enumerate(nets[0].activity_curves_, 1)}
    first = curves[0].alphas
    charts: list[Chart] = [
        Curves(
            "Figures 6.9 and 6.10",
            "The share of atoms in use, on 100 inputs. At a relative alpha of 1, all codes are "
            "empty. The rule takes twice the turning point.",
            "Relative alpha",
            first / first[-1],
            "Activity ratio",
            {name: {"Measured": c.shares, "Fit": c.fitted} for name, c in layers.items()},
            "x",
        ),
        Curves(
            "Figure 6.11",
            "Each layer's price as the rule adapts it. The thesis's λ is proportional to alpha.",
            "Batch",
            10 * np.arange(1, paths.shape[1] + 1),
            "alpha",
            {"": dict(zip(layers, paths, strict=False))},
            "y",
        ),
    ]
    method = (
        f"A CSCN learns from {_N_BATCHES} batches a layer, and intervals are over {len(curves)} "
        "layers. The tanh has an offset, since activity runs from 0 to 1. Alpha moves halfway to "
        "the rule's value every ten batches, where the thesis moves it by 1% every batch."
    )
    return Outcome(method, data_of(setup).description, claims, charts)
