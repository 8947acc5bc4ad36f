"""One image of any format, mode, size and orientation becomes an upright RGB JPEG."""

import os
import shutil
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from fwguide.base.errors import InputError

MAX_PIXELS = 300_000_000
MAX_SIDE = 1024  # larger images are shrunk once here, not in every epoch
Image.init()
# Every format that Pillow decodes by itself. For EPS it would start Ghostscript.
_FORMATS = [name for name in Image.ID if name not in ("EPS", "WMF", "HDF5", "GRIB", "BUFR", "MPEG")]
_SUFFIXES = {suffix for suffix, name in Image.registered_extensions().items() if name in _FORMATS}
# Pictures, so they are skipped and named one by one.
_UNSUPPORTED = {".heic", ".heif", ".jxl", ".dng", ".cr2", ".nef", ".arw", ".dcm", ".svg"}
_DEPTHS = (8, 10, 12, 14, 16, 32)  # bits that a sensor may fill
_THUMBNAIL_SIDE = 16
_PILLOW_SETTINGS = threading.Lock()


@contextmanager
def allow_large_photos() -> Iterator[None]:
    """Set Pillow's limit on pixels to `MAX_PIXELS`, and put the previous limit back afterwards.

    Pillow's default would refuse a 200-megapixel phone photo, and it has no limit per call.
    """
    with _PILLOW_SETTINGS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?i).*(exif|metadata warning)", module="PIL")
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `check_size` refuses
        previous_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = previous_limit


def _size(path: Path, name: str) -> tuple[int, int] | None:
    """Width and height from the header, if the file has one."""
    try:
        if path.is_file():
            with Image.open(path, formats=_FORMATS) as image:
                return image.size
    except MemoryError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has more than the limit of {MAX_PIXELS:,} pixels") from error
    except Exception:  # Pillow raises many kinds on damaged files
        pass
    return None


def has_image_suffix(name: str) -> bool:
    suffix = os.path.splitext(name)[1].lower()
    return suffix in _SUFFIXES or suffix in _UNSUPPORTED


def looks_like_image(path: Path) -> bool:
    return has_image_suffix(path.name) or _size(path, str(path)) is not None


def check_size(path: Path, name: str) -> None:
    width, height = _size(path, name) or (0, 0)
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{name} has {width:,} x {height:,} pixels, and the limit is {MAX_PIXELS:,} per image"
        )


def save(image: Image.Image, target: Path) -> None:
    image.convert("RGB").save(target, "JPEG", quality=95)


def brightest(path: Path) -> float:
    """The largest value in an image of more than 8 bits, and 0 for any other."""
    try:
        if path.is_file():
            with Image.open(path, formats=_FORMATS) as image:
                if (values := _deep(image, path)) is not None:
                    return float(values.max())
    except MemoryError:
        raise
    except Exception:  # `convert` names the damage
        pass
    return 0


def thumbnail(path: Path) -> np.ndarray:
    """Give a tiny grey copy as a vector, such that the product of two is their correlation.

    The vector is zero if the image is blank or cannot be read.
    """
    pixels = np.zeros(_THUMBNAIL_SIDE**2)
    try:
        if path.is_file():
            with Image.open(path, formats=_FORMATS) as image:
                size = (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE)
                image.draft(None, size)
                small = image.convert("F").resize(size, Image.Resampling.BOX)
                pixels = np.nan_to_num(np.asarray(small, float).ravel(), posinf=0, neginf=0)
    except MemoryError:
        raise
    except Exception:  # `convert` names the damage
        pass
    pixels -= pixels.mean()
    return pixels / (np.linalg.norm(pixels) or 1)


def white_level(largest: float) -> float:
    """What stands for white among deep images whose largest value is this."""
    return next((top for top in (1, *(2**bits - 1 for bits in _DEPTHS)) if largest <= top), largest)


def _deep(image: ImageFile.ImageFile, path: Path) -> np.ndarray | None:
    if image.mode.startswith("I") or image.mode == "F":  # `Image.convert` would clip these
        return np.asarray(np.nan_to_num(np.asarray(image), posinf=0, neginf=0))
    if image.format == "PNG" and image.tile and image.tile[0].args == "RGB;16B":
        # Pillow keeps each value's first byte. Told of the other order, it keeps the second.
        with Image.open(path) as low:
            low.tile = [low.tile[0]._replace(args="RGB;16L")]
            return np.asarray(np.asarray(image, np.uint16) << 8 | np.asarray(low))
    return None


def convert(source: Path, target: Path, white: float = 0) -> str:
    """Write a clean copy. Returns why the image cannot be read, or "" if it can.

    `white` is the level for an image of more than 8 bits; by default it is the image's own.
    """
    if not source.is_file():
        return "a broken link, or not an ordinary file"
    try:
        with Image.open(source, formats=_FORMATS) as image:
            clean = (
                (image.format, image.mode) == ("JPEG", "RGB")
                and max(image.size) <= MAX_SIDE
                and image.getexif().get(ExifTags.Base.Orientation, 1) == 1
                and source.read_bytes().endswith(b"\xff\xd9")
            )
            image.draft(None, (MAX_SIDE, MAX_SIDE))
            shallow: Image.Image = image
            if (values := _deep(image, source)) is not None:
                scale = 255 / (white or white_level(values.max()))
                shallow = Image.fromarray((values * scale).round().clip(0, 255).astype(np.uint8))
                shallow.info["exif"] = image.getexif().tobytes()
            shallow.load()
            upright = None if clean else _flatten(ImageOps.exif_transpose(shallow))
    except UnidentifiedImageError:
        return "not a JPEG, PNG or other format that Pillow reads"
    except MemoryError:
        raise  # no fault of the image, so it must not be remembered as one
    except Exception as error:  # Pillow raises many kinds on damaged files
        return getattr(error, "strerror", None) or str(error) or type(error).__name__
    if upright is None:
        shutil.copyfile(source, target)  # encoding it again would only lose detail
    else:
        upright.thumbnail((MAX_SIDE, MAX_SIDE))
        save(upright, target)
    return ""


def _flatten(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")
