"""The weight of each term in a hypothesis's log odds, for a copy, a bent copy and a whole figure.

`python -m benchmarks.cortex_weights` fits them, on scenes of the built-in shapes and of five
exemplars of each MPEG-7 class that no published figure is measured on.
"""

WEIGHTS = {
    "constant": (-29.824, -14.828, -13.458),
    "root tight ratio": (2.352, 0.100, 0.220),
    "outside": (0.000, -13.471, -7.612),
    "covered": (4.550, 0.000, 0.000),
    "inside another": (-10.412, -11.382, -100.542),
    "cut of another": (-4.401, -12.487, -177.136),
    "share seen": (4.605, 0.000, 0.000),
    "corners": (2.742, 4.806, 1.749),
    "detail": (7.251, 5.089, 2.662),
    "hidden corners": (-1.453, -0.107, 0.000),
    "corner share": (3.719, 0.000, 0.000),
    "runs": (0.699, 2.397, 0.834),
    "mixed polarity": (-20.505, -20.000, 0.000),
    "strokes": (0.070, -5.987, -2.201),
    "residual": (-2.015, -1.082, -0.250),
    "angle": (0.000, -0.519, -0.318),
    "root explained": (4.716, 4.304, 2.614),
    "left inside": (1.246, 0.032, 1.765),
    "left around": (0.000, 0.000, -2.971),
    "share of the scene": (10.052, 3.462, 0.000),
    "noise": (6.886, 5.874, 11.006),
    "noisy explained": (1.995, -5.191, -4.471),
    "size": (-1.713, 4.030, 0.212),
    "shear": (0.000, -2.129, 0.000),
    "shift": (0.000, -81.827, -9.808),
    "outline score": (0.000, 0.000, 4.551),
    "outline lead": (0.000, 0.000, 0.454),
    "crumbs": (0.000, 0.000, -0.118),
}
