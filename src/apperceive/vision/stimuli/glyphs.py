"""The built-in shapes: three geometric ones, and 57 icons of Font Awesome Free (SIL OFL 1.1)."""

import difflib
from functools import cache
from importlib import resources

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from apperceive.vision.images import Grey

_SIDE = 320  # Pixels across a shape as it is drawn, before it is placed.
_FONT = "static/fontawesomefree/webfonts/fa-solid-900.ttf"

# fmt: off
_CODE_POINTS = {
    "anchor": 0xF13D, "apple": 0xF5D1, "bell": 0xF0F3, "bicycle": 0xF206, "bolt": 0xF0E7,
    "bone": 0xF5D7, "bug": 0xF188, "camera": 0xF030, "car": 0xF5E4, "carrot": 0xF787,
    "cat": 0xF6BE, "chair": 0xF6C0, "cloud": 0xF0C2, "couch": 0xF4B8, "cow": 0xF6C8,
    "crow": 0xF520, "crown": 0xF521, "cup": 0xF0F4, "dog": 0xF6D3, "dove": 0xF4BA,
    "dragon": 0xF6D5, "feather": 0xF52D, "fish": 0xF578, "flask": 0xF0C3, "frog": 0xF52E,
    "gear": 0xF013, "glass": 0xF4E3, "guitar": 0xF7A6, "hammer": 0xF6E3, "hand": 0xF256,
    "heart": 0xF004, "helicopter": 0xF533, "hippo": 0xF6ED, "horse": 0xF6F0, "house": 0xF015,
    "key": 0xF084, "kiwi": 0xF535, "knight": 0xF441, "lamp": 0xF0EB, "leaf": 0xF06C,
    "moon": 0xF186, "pepper": 0xF816, "person": 0xF554, "phone": 0xF095, "plane": 0xF072,
    "plug": 0xF1E6, "rocket": 0xF135, "sailboat": 0xE445, "scissors": 0xF0C4, "shirt": 0xF553,
    "spider": 0xF717, "star": 0xF005, "tree": 0xF1BB, "trophy": 0xF091, "truck": 0xF0D1,
    "umbrella": 0xF0E9, "wrench": 0xF0AD,
}
# fmt: on

SHAPES = tuple(sorted([*_CODE_POINTS, "disc", "square", "triangle"]))


@cache
def drawn(name: str) -> Grey:
    """Return the cropped ink of a built-in shape."""
    if name not in SHAPES:
        raise ValueError(
            f"There is no built-in shape {name!r}; the nearest is "
            f"{difflib.get_close_matches(str(name), SHAPES, 1, 0)[0]!r}. See stimuli.SHAPES."
        )
    canvas = Image.new("L", (2 * _SIDE, 2 * _SIDE))
    pen, start, stop = ImageDraw.Draw(canvas), _SIDE // 2, 3 * _SIDE // 2
    if name == "square":
        pen.rectangle((start, start, stop, stop), 255)
    elif name == "disc":
        pen.ellipse((start, start, stop, stop), 255)
    elif name == "triangle":
        pen.polygon([(start, stop), (stop, stop), (_SIDE, stop - _SIDE * 0.75**0.5)], 255)
    else:
        font = ImageFont.truetype(str(resources.files("fontawesomefree") / _FONT), _SIDE)
        pen.text((start, start), chr(_CODE_POINTS[name]), 255, font)
    solid = canvas.point(lambda level: level * (level > 255 / 4)).getbbox()
    figure = np.divide(np.asarray(canvas.crop(solid)), 255, dtype=np.float32)
    figure.flags.writeable = False
    return figure
