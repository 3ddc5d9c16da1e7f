"""The weight of each term in a hypothesis's log odds, for a copy, a bent copy and a whole figure.

`python -m benchmarks.cortex_weights` fits them, on scenes of the built-in shapes and of five
exemplars of each MPEG-7 class that no published figure is measured on.
"""

WEIGHTS = {
    "constant": (-29.620, -15.714, -13.515),
    "log ratio": (0.000, 0.000, 0.429),
    "root ratio": (2.198, 0.000, 0.000),
    "root tight ratio": (3.517, 4.480, 0.000),
    "root loose ratio": (0.000, 2.283, 0.000),
    "outside": (0.000, -10.000, -8.947),
    "covered": (1.141, 0.000, 0.000),
    "inside another": (-14.078, -9.650, -5.889),
    "cut of another": (-4.953, -1.908, -31.543),
    "share seen": (6.318, 0.000, 0.000),
    "log share": (0.837, 0.000, 0.000),
    "corners": (1.785, 2.668, 0.745),
    "detail": (7.323, 6.377, 3.711),
    "hidden corners": (0.000, 0.000, 0.000),
    "corner share": (4.268, 0.000, 0.000),
    "runs": (1.955, 1.119, 1.266),
    "mixed polarity": (-12.754, -21.270, 0.000),
    "strokes": (-0.332, -4.765, -2.258),
    "near misses": (-0.422, 0.000, 0.000),
    "residual": (-1.986, 0.000, 0.000),
    "angle": (0.000, -0.926, -0.913),
    "explained": (0.000, 0.000, 0.295),
    "root explained": (0.099, 0.326, 2.308),
    "left inside": (1.297, 0.152, 1.985),
    "crowded": (-0.827, 0.000, 0.000),
    "left around": (0.000, 0.000, -3.212),
    "share of the scene": (9.739, 4.343, 0.000),
    "noise": (9.940, 10.232, 13.075),
    "noisy explained": (-3.586, -2.606, -4.422),
    "size": (-0.255, 2.472, -0.781),
    "shear": (0.000, -17.746, 0.000),
    "shift": (0.000, -57.883, -24.978),
    "outline cost": (0.000, 0.000, 0.000),
    "outline score": (0.000, 0.000, 3.943),
    "outline lead": (0.000, 0.000, 0.386),
    "crumbs": (0.000, 0.000, -0.355),
}
