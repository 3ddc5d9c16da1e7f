"""The scenes that Cortex's weights are fitted on: tuning exemplars and built-in shapes only."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage import data

from apperceive.vision import read_image, stimuli
from benchmarks import shape_trials as trials
from benchmarks.shape_trials import Trial, Truth, log_uniform

SHARES = {
    "occluded": 18,
    "cluttered": 15,
    "crowded": 6,
    "overlapping": 20,
    "drawing": 4,
    "nested": 6,
    "member": 20,
    "members": 3,
    "stretched": 4,
    "stranger": 2,
    "kanizsa": 6,
    "clutter": 13,
    "noisy": 9,
    "texture": 4,
    "pattern": 4,
    "barred": 8,
    "cut off": 2,
}
PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "grass", "gravel", "page", "rocket")


def lesson(kind, library, others, strangers, rng, tilt):
    """One scene. `others` has other members of the classes, and `strangers` unlearnt shapes."""
    labels = rng.choice([*library], 2, replace=False).tolist()
    anywhere = {"tilt": tilt, "mirror": tilt == 180}
    size = log_uniform(rng, 38, 156)
    if kind == "occluded":
        trial = trials.posed(library, labels[0], rng, size, **anywhere)
        trial = trials.occluded(trial, rng, rng.choice([0, 0.3, 0.3, 0.3, 0.45, 0.6]))
    elif kind == "cluttered":
        trial = trials.posed(library, labels[0], rng, size, **anywhere)
        trial = trials.occluded(trial, rng, rng.choice([0, 0, 0.3]))
        trial = trial._replace(image=clutter(trial.image, strangers, rng))
    elif kind == "crowded":
        trial = trials.posed(library, labels[0], rng, max(size, 60), **anywhere)
        trial = trials.cluttered(trial, rng, rng.integers(70, 180))
    elif kind == "barred":
        trial = trials.barred(trials.posed(library, labels[0], rng, max(size, 60), **anywhere), rng)
    elif kind == "cut off":
        centre = tuple(rng.uniform(10, 150, 2))
        image = stimuli.place(library[labels[0]], size, centre=centre, angle=rng.uniform(-20, 20))
        trial = Trial(image, [Truth(labels[0], centre, size)])
    elif kind == "pattern":
        trial = Trial(pattern(rng), [])
    elif kind == "overlapping":
        if rng.random() < 0.25:
            labels = rng.choice(trials.GEOMETRIC, 2, replace=False).tolist()
            tilt = rng.choice([0, tilt])
        grey = rng.choice([0, 0, rng.uniform(0.2, 0.65)])
        trial = trials.overlapping(library, labels, rng, tilt, grey)
    elif kind == "drawing":
        trial = trials.posed(library, labels[0], rng, max(size, 55), **anywhere)
        trial = trial._replace(image=stimuli.line_drawing(trial.image, log_uniform(rng, 1, 14)))
        trial = trials.occluded(trial, rng, rng.choice([0, 0.3]))
    elif kind == "nested":
        trial = nested(library, labels[0], rng)
    elif kind == "member":
        trial = trials.posed(others, labels[0], rng, rng.choice([90, size]), **anywhere, same=False)
        if rng.random() < 0.15:
            trial = trials.cluttered(trial, rng, rng.integers(1, 12))
    elif kind == "members":
        trial = side_by_side(others, rng, tilt)
    elif kind == "stretched":
        trial = stretched(library, labels[0], rng, max(size, 60), strangers)
    elif kind == "stranger":
        trial = Trial(trials.posed(strangers, rng.choice([*strangers]), rng, size, 180).image, [])
    elif kind == "kanizsa":
        trial = kanizsa(library, rng)
    elif kind == "clutter":
        trial = Trial(clutter(np.ones((160, 160)), strangers, rng), [])
    elif kind == "noisy":
        trial = trials.posed(library, labels[0], rng, max(size, 50), **anywhere)
        if rng.random() < 0.15:
            trial = Trial(np.ones((160, 160)), [])
        trial = trials.cluttered(trial, rng, rng.choice([0, 0, 0, 10, 40]))
        noise = rng.uniform(0.2, 2.2)
        return trial._replace(image=stimuli.add_noise(trial.image, noise, random_state=rng))
    else:
        return Trial(texture(rng), [])
    return trial._replace(image=degrade(trial.image, rng))


def degrade(image, rng):
    """Most images stay as they are; the rest are thresholded, blurred or a little noisy."""
    luck = rng.random()
    if luck < 0.2:
        return 1.0 * (image > 0.5)
    if luck < 0.28:
        return stimuli.blur(image, rng.uniform(0.7, 2.5))
    return (
        stimuli.add_noise(image, rng.uniform(0.02, 0.15), random_state=rng)
        if luck < 0.36
        else image
    )


def side_by_side(others, rng, tilt):
    """Two to four other members, each in its own quarter of the frame."""
    places = rng.permutation([(40, 40), (40, 120), (120, 40), (120, 120)])[: rng.integers(2, 5)]
    truths = [Truth(rng.choice([*others]), place, rng.uniform(45, 68), False) for place in places]
    images = [
        stimuli.place(others[label], size, centre=place, angle=rng.uniform(-tilt, tilt))
        for label, place, size, _ in truths
    ]
    return Trial(stimuli.overlay(*images), truths)


def nested(library, label, rng):
    """A plain shape, filled or as an outline with sharp corners, and mostly a figure inside it."""
    plain = rng.choice(trials.GEOMETRIC)
    outer = trials.posed(
        library, plain, rng, rng.uniform(90, 150), rng.choice([0, 20]), shift=False
    )
    depth, width = ndimage.distance_transform_edt(outer.image < 0.5), log_uniform(rng, 2, 18)
    outline = np.maximum(outer.image, (depth - width).clip(0, 1))
    size = rng.uniform(0.9, 1.5) * (depth.max() - width)
    if size < 36 or rng.random() < 0.15:
        return outer._replace(image=outline)
    label = rng.choice([label, plain])
    centre = ndimage.center_of_mass(depth)[::-1] + rng.uniform(-3, 3, 2) * rng.integers(2)
    ink = 1 - stimuli.place(library[label], size, centre=tuple(centre))
    around = outline if rng.random() < 0.4 else np.maximum(outer.image, rng.uniform(0, 0.6))
    grey = 0 if around[80, 80] > 0.45 else rng.uniform(0.7, 1)
    return Trial((1 - ink) * around + ink * grey, [*outer.truths, Truth(label, centre, size)])


def stretched(library, label, rng, size, strangers):
    """A learnt figure under a smooth warp, occluded or in clutter."""
    trial = trials.posed(library, label, rng, size * 0.9, 20, shift=False, same=False)
    shifts = ndimage.gaussian_filter(rng.normal(size=(2, 160, 160)), (0, size / 4, size / 4))
    shifts -= shifts[:, 80:81, 80:81]
    shifts *= rng.uniform(0.01, 0.05) * size / shifts.std()
    image = ndimage.map_coordinates(trial.image, np.indices((160, 160)) + shifts, order=1, cval=1)
    trial = trial._replace(image=image.clip(0, 1))
    if rng.random() < 0.4:
        return trials.occluded(trial, rng, rng.uniform(0, 0.3))
    return trial._replace(image=clutter(trial.image, strangers, rng, most=50))


def kanizsa(library, rng):
    figure, rotation = rng.choice(["square", "triangle"]), rng.choice([0, 0, rng.uniform(45, 315)])
    made = trials.kanizsa(figure, rng, (0.45, 0.9), (60, 100), 25, rotation=rotation)
    size = np.linalg.norm(made.corners[1] - made.corners[0])
    diameter = 2 * np.linalg.norm(made.gaps[0, 0] - made.corners[0])
    truths = [
        Truth("disc", tuple(corner), diameter) for corner in made.corners if "disc" in library
    ]
    if not rotation:
        truths.append(Truth(figure, tuple(made.corners.mean(axis=0)), size))
    if rotation or figure == "square" or rng.random() > 0.4:
        return Trial(made.image, truths)
    # The textbook triangle also has an outline, turned so that its corners show in the gaps.
    turn = np.exp(1j * np.pi / len(made.corners))
    middle = made.corners.mean(axis=0)
    corners = (made.corners - middle) @ [1, 1j] * turn + complex(*middle) + (0.5 + 0.5j)
    canvas = Image.new("L", (640, 640), 255)
    points = [(4 * z.real, 4 * z.imag) for z in corners]
    ImageDraw.Draw(canvas).polygon(points, outline=0, width=rng.integers(5, 12))
    outline = np.maximum(np.asarray(canvas.reduce(4)) / 255, 1 - made.real)
    return Trial(stimuli.overlay(made.image, outline), truths)


def clutter(image, strangers, rng, most=200):
    """Small icons, small silhouettes, plain blobs or short strokes."""
    count, style, largest = int(log_uniform(rng, 4, most)), rng.integers(6), rng.uniform(14, 28)
    if style < 3:
        return stimuli.clutter(image, count, sizes=(largest / 2, largest), random_state=rng)
    canvas = Image.new("L", (640, 640))
    pen = ImageDraw.Draw(canvas)
    for _ in range(count if style > 3 else min(count, 60)):
        x, y = rng.integers(0, 640, 2)
        width, height = (2 * largest * rng.uniform(0.3, 1, 2)).astype(int)
        if style == 3:
            side, figure = 2 * max(width, height), strangers[rng.choice([*strangers])]
            small = stimuli.place(figure, side, frame=int(1.5 * side), angle=rng.uniform(0, 360))
            canvas.paste(255, (x - side, y - side), Image.fromarray(small < 0.5))
        elif style == 4:
            box = (x - width, y - height, x + width, y + height)
            if (corners := rng.integers(2, 6)) == 5:
                pen.regular_polygon((int(x), int(y), int(width)), 3, rng.uniform(0, 120), 255)
            else:
                (pen.rectangle if corners == 4 else pen.ellipse)(box, 255)
        else:
            end = (x + 2 * width * rng.uniform(-1, 1), y + 2 * height * rng.uniform(-1, 1))
            pen.line([(x, y), end], 255, rng.integers(4, 14))
    return stimuli.overlay(image, 1 - np.asarray(canvas.reduce(4)) / 255)


def pattern(rng):
    """A plain edge, a grating, a Gabor patch, a vignette, or bars."""
    rows, columns = np.indices((160, 160)) - rng.uniform(50, 110, (2, 1, 1))
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    along, radius = columns * np.cos(angle) + rows * np.sin(angle), np.hypot(rows, columns)
    wave = np.sin(along / log_uniform(rng, 1.2, 15))
    images = (
        along.clip(-0.5, 0.5),
        wave,
        (8 * wave).clip(-1, 1),
        wave * np.exp(-0.5 * (radius / rng.uniform(12, 45)) ** 2),
        radius ** rng.uniform(0.7, 2),
        trials.barred(Trial(np.ones((160, 160)), []), rng).image,
    )
    return read_image(images[rng.integers(len(images))])


def texture(rng):
    """Part of a photograph, or blobs."""
    if rng.random() < 0.3:
        return ndimage.gaussian_filter(rng.normal(size=(160, 160)), rng.uniform(1, 5)) > 0
    photograph = read_image(getattr(data, rng.choice(PHOTOGRAPHS))())
    photograph = ndimage.zoom(
        photograph, max(rng.uniform(0.4, 1), 162 / min(photograph.shape)), order=1
    )
    y, x = rng.integers(np.array(photograph.shape) - 160)
    return photograph[y : y + 160, x : x + 160]
