"""`read_image` on files of every format and mode, on damaged files, and on arrays."""

import io
import struct
import warnings
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageOps

from apperceive.vision import images, read_image
from apperceive.vision.images import as_batch, as_labels, frame_shape, read_frames

INK = np.zeros((48, 64), bool)  # An L, which no turn or flip leaves as it is.
INK[8:40, 16:32] = INK[24:40, 16:48] = True
CLEAN = 1.0 - INK
MODES = {
    "PNG": ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"],
    "JPEG": ["L", "RGB", "CMYK"],
    "GIF": ["1", "L", "P", "RGB"],
    "BMP": ["1", "L", "P", "RGB", "RGBA"],
    "TIFF": ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "LAB", "I;16", "I;16B", "I", "F"],
}
DEEP = {"I;16": "<u2", "I;16B": ">u2", "I": "i4", "F": "f4"}


def painted(figure, ground):
    return np.where(INK[..., None], figure, ground).astype(np.uint8)


def in_mode(mode):
    if mode in DEEP:  # Both levels are white once clipped to 8 bits.
        return Image.fromarray(np.where(INK, 1000, 1100).astype(DEEP[mode]))
    return Image.fromarray(painted([0] * 3, [255] * 3)).convert(mode)


def encoded(image, kind, **settings):
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "my image").write_bytes(data)
        return read_image(tmp_path / "my image")

    return read


def assert_shows_the_figure(grey, tolerance=0.02):
    assert_allclose(abs(grey - grey[0, 0]), INK, atol=tolerance)


@pytest.mark.parametrize(("kind", "mode"), [(k, m) for k, modes in MODES.items() for m in modes])
def test_every_format_and_mode_gives_the_same_image(read, kind, mode):
    grey = read(encoded(in_mode(mode), kind))
    assert grey.dtype == np.float32
    assert_allclose(grey, CLEAN, atol=0.02)


@pytest.mark.parametrize("mode", ["HSV", "YCbCr", "RGBX", "LAB", "F", "La", "RGBa"])
def test_pillow_images_of_rarer_modes(mode):
    premultiplied = mode in ("La", "RGBa")
    image = in_mode(mode.upper()).convert(mode) if premultiplied else in_mode(mode)
    assert_allclose(read_image(image), CLEAN, atol=0.02)


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "GIF"])
@pytest.mark.parametrize(
    "colour", [(0, 0, 0), (255, 255, 255), (200, 200, 200), (255, 255, 0), (0, 0, 255), (190,) * 3]
)
def test_a_figure_of_any_colour_shows_on_transparency(read, kind, colour):
    image = Image.fromarray(painted([*colour, 255], [*colour, 0]))
    assert_shows_the_figure(read(encoded(image, kind)))


@pytest.mark.parametrize("level", [0, 128, 255])
def test_grey_with_alpha(read, level):
    image = Image.fromarray(painted([level, 255], [level, 0]))
    assert_shows_the_figure(read(encoded(image, "PNG")))


@pytest.mark.parametrize("kind", ["PNG", "GIF"])
@pytest.mark.parametrize("level", [0, 255])
def test_a_palette_whose_clear_entry_has_the_figures_colour(read, kind, level):
    image = Image.fromarray(INK.astype(np.uint8))
    image.putpalette([level] * 6)
    assert_shows_the_figure(read(encoded(image, kind, transparency=0, optimize=False)))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_transparent_grey_level(read, dtype):
    image = Image.fromarray(np.where(INK, 100, 0).astype(dtype))
    assert_allclose(read(encoded(image, "PNG", transparency=0)), CLEAN)


def test_colours_under_full_transparency_do_not_matter(rng):
    pixels = painted([200, 30, 30, 255], [0, 0, 0, 0])
    pixels[~INK, :3] = rng.integers(256, size=((~INK).sum(), 3))
    assert_allclose(read_image(pixels), CLEAN, atol=1e-6)
    pixels[..., 3] = 0
    assert_array_equal(read_image(pixels), 1)


def test_nearly_opaque_is_not_transparent():
    pixels = painted([0, 0, 0, 254], [255, 255, 255, 255])
    assert_allclose(read_image(pixels), CLEAN, atol=0.01)


def test_the_clear_corners_of_a_white_sheet_are_no_figure():
    pixels = painted([0, 0, 0, 255], [255, 255, 255, 255])
    pixels[:5, :5] = pixels[-5:, -5:] = 0
    assert_allclose(read_image(pixels), CLEAN, atol=1e-6)


def test_a_white_figure_keeps_its_black_outline_on_transparency():
    pixels = painted([0, 0, 0, 255], [0, 0, 0, 0])
    pixels[9:39, 17:31] = pixels[25:39, 17:47] = 255
    assert_array_equal(read_image(pixels) == 0, INK & (pixels[..., 0] == 0))


@pytest.mark.parametrize("mode", ["RGB", "LAB"])
def test_a_figure_as_light_as_its_background_stays_visible(mode):
    image = Image.fromarray(painted([255, 0, 0], [0, 130, 0]))
    assert np.ptp(image.convert("L")) == 0
    assert_shows_the_figure(read_image(image.convert(mode)))


def test_the_lighter_of_two_colours_is_one(rng):
    for figure, ground in rng.integers(256, size=(30, 2, 3)):
        darker = (figure - ground) @ [0.299, 0.587, 0.114] < 0
        assert_allclose(read_image(painted(figure, ground)), CLEAN if darker else INK, atol=1e-5)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_agrees_with_pillow(read, kind, orientation):
    image = in_mode("L")
    image.getexif()[ExifTags.Base.Orientation] = orientation
    expected = np.asarray(ImageOps.exif_transpose(image)) / 255
    assert_allclose(read(encoded(image, kind, exif=image.getexif())), expected, atol=0.02)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("exif", [b"Exif\0\0junk", b"Exif\0\0II*\0\xff\xff\0\0"])
@pytest.mark.filterwarnings("ignore:.*EXIF")
def test_damaged_exif_leaves_the_image_as_stored(read, kind, exif):
    assert_allclose(read(encoded(in_mode("L"), kind, exif=exif)), CLEAN, atol=0.02)


def test_an_unsigned_32_bit_tiff_keeps_its_order(read):
    levels = np.where(INK, 5, 2**32 - 5).astype(np.uint32)
    signed = encoded(Image.fromarray(levels.view(np.int32)), "TIFF")
    tag = struct.pack("<HHI", ExifTags.Base.SampleFormat, 3, 1)
    assert_allclose(read(signed.replace(tag + b"\2", tag + b"\1")), CLEAN)


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "PNG"])
def test_a_file_of_frames_gives_its_first_or_each(tmp_path, kind):
    frames = [np.roll(CLEAN, step, axis=1) for step in range(3)]
    first, *rest = (Image.fromarray((255 * each).astype(np.uint8)) for each in frames)
    first.save(tmp_path / "clip", kind, save_all=True, append_images=rest)
    assert_array_equal(read_image(tmp_path / "clip"), CLEAN)
    assert_array_equal(list(read_frames(tmp_path / "clip")), frames)


@pytest.mark.parametrize("kind", MODES)
@pytest.mark.parametrize("share", [0, 0.01, 0.1, 0.5, 0.9])
def test_a_truncated_file_is_an_error_that_names_it(read, rng, kind, share):
    data = encoded(Image.fromarray(rng.integers(256, size=(64, 64, 3), dtype=np.uint8)), kind)
    with pytest.raises(ValueError, match=r"my image.* damaged"):
        read(data[: int(share * len(data))])


@pytest.mark.parametrize("kind", MODES)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_corrupted_file_is_read_or_refused_by_name(read, rng, monkeypatch, kind):
    monkeypatch.setattr(images, "MAX_PIXELS", 10**5)
    data, outcomes = np.frombuffer(encoded(in_mode("RGB"), kind), np.uint8), set()
    for _ in range(150):
        damaged = data.copy()
        damaged[rng.integers(min(len(data), 200), size=2)] = rng.integers(256, size=2)
        try:
            grey = read(damaged.tobytes())
            outcomes.add(0 <= grey.min() <= grey.max() == 1)
        except ValueError as error:
            outcomes.add("my image" in str(error))
    assert outcomes == {True}


@pytest.mark.parametrize("side", [8000, 11_000, 100_000])  # Pillow is silent, warns, refuses.
def test_an_oversize_header_is_refused_before_decoding(read, side):
    data = encoded(in_mode("L"), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(ValueError, match="my image has more than 50,000,000 pixels"),
    ):
        read(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_files_that_are_no_images(read, tmp_path):
    for path in (tmp_path, tmp_path / "absent.png"):
        with pytest.raises(ValueError, match=f"Cannot read .*{path.name}"):
            read_image(path)
    with pytest.raises(ValueError, match="no PNG, JPEG, GIF, BMP or TIFF"):
        read(encoded(in_mode("RGB"), "PPM"))


def test_a_truncated_pillow_image_is_a_value_error():
    with pytest.raises(ValueError, match=r"images\[3\]"):
        read_image(Image.open(io.BytesIO(encoded(in_mode("RGB"), "BMP")[:500])), "images[3]")


@pytest.mark.parametrize("dtype", [*"?bBhHiIqQefdg", ">u2", ">f4", ">f8", object])
@pytest.mark.parametrize("channels", [(), (1,), (3,)])
def test_arrays_of_every_type(dtype, channels):
    array = np.broadcast_to(CLEAN.reshape(INK.shape + (1,) * len(channels)), INK.shape + channels)
    grey = read_image(array.astype(dtype))
    assert grey.dtype == np.float32
    assert_array_equal(grey, CLEAN)


@pytest.mark.parametrize("colour", [1, [1, 0.5, 0.25]])
@pytest.mark.parametrize(
    ("low", "high", "dtype"),
    [
        (-1, 1, "f4"),
        (-3e38, 3e38, "f4"),
        (0, 1e-30, "f4"),
        (-60_000, 60_000, "f2"),
        (1e9, 1e9 + 1, "f8"),
        (-1e90, -1e80, "f8"),
        (-128, 127, "i1"),
        (2**40, 2**40 + 8, "i8"),
    ],
)
def test_arrays_of_every_range(low, high, dtype, colour):
    array = (np.where(INK, low, high)[..., None] * colour).astype(dtype)
    assert_allclose(read_image(array), CLEAN, atol=1e-6)


@pytest.mark.parametrize("pixels", [CLEAN, painted([9, 0, 90, 255], [0, 0, 0, 0])])
def test_arrays_of_every_layout_are_read_and_left_alone(pixels):
    frozen = pixels.copy()
    frozen.flags.writeable = False
    strided = pixels[::-1].repeat(2, axis=1)[::-1, ::2]
    for array in (frozen, np.asfortranarray(pixels), strided, pixels.tolist()):
        grey = read_image(array)
        assert grey.flags.c_contiguous
        assert grey.flags.writeable
        assert_allclose(grey, CLEAN, atol=1e-6)
        assert_array_equal(array, pixels)


@pytest.mark.parametrize("value", [0, -3.5, 255, [10, 200, 30], [10, 200, 30, 128]])
@pytest.mark.parametrize("shape", [(1, 1), (5, 7)])
def test_one_colour_is_white(value, shape):
    assert_array_equal(read_image(np.full((*shape, np.size(value)), value)), np.ones(shape))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(5), "must have shape"),
        (np.zeros((0, 5)), "empty"),
        (np.zeros((3, 20, 20)), "channels last"),
        (CLEAN + 0j, "must be real"),
        (np.where(INK, np.nan, 1), "finite"),
        (np.ma.array(INK.astype(np.uint8), mask=INK), "finite"),
        ([[1, 2], [3]], "rectangular"),
        (np.broadcast_to(np.uint8(0), (10**5, 10**5)), "more than 50,000,000"),
    ],
)
def test_bad_arrays_are_refused(array, message):
    with pytest.raises(ValueError, match=message):
        read_image(array)


@pytest.mark.parametrize("one", ["a.png", CLEAN, painted([0] * 3, [9] * 3), in_mode("L")])
def test_a_single_image_is_no_batch(one):
    with pytest.raises(ValueError, match="in a list"):
        as_batch(one)
    assert len(as_batch(np.stack([CLEAN, CLEAN]))) == 2


@pytest.mark.parametrize("labels", [["a"], ["a", 1], ["a", None], [1, np.nan], "ab"])
def test_bad_labels_are_refused(labels):
    with pytest.raises(ValueError, match="labels must"):
        as_labels(labels, 2)


def test_frames():
    assert frame_shape(np.array([3, 4])) == frame_shape((3, 4)) == (3, 4)
    for frame in [(3, 4, 3), 0, 2.5, 10**4]:
        with pytest.raises(ValueError, match="frame must"):
            frame_shape(frame)
