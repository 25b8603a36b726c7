import numpy as np
import PIL.Image
import pillow_heif
import pytest

from gazekit.errors import GazekitError
from gazekit.video.images import UnreadableImageError, decode_image, encode_png, list_images, read_image

pillow_heif.register_heif_opener()

RGB = np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8)


def test_exif_rotation_is_undone(tmp_path):
    upright = np.zeros((40, 60, 3), np.uint8)
    upright[:20, :30] = 255
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    PIL.Image.fromarray(np.rot90(upright)).save(tmp_path / "é 1.jpg", exif=exif)
    assert np.abs(read_image(tmp_path / "é 1.jpg").astype(int) - upright).mean() < 2


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
def test_every_png_becomes_bgr(tmp_path, mode):
    image = PIL.Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "a.png")
    assert (read_image(tmp_path / "a.png") == np.asarray(image.convert("RGB"))[..., ::-1]).all()


@pytest.mark.parametrize("kept_share", [0, 0.01, 0.7])
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.heic", "a.avif"])
def test_a_cut_image_is_named(tmp_path, name, kept_share):
    PIL.Image.fromarray(np.tile(RGB, (9, 9, 1))).save(tmp_path / name)
    content = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(kept_share * len(content))])
    with pytest.raises(UnreadableImageError, match=name):
        read_image(tmp_path / name)


@pytest.mark.parametrize("side_px", [9_500, 20_000])
def test_a_huge_image_is_refused(tmp_path, side_px):
    PIL.Image.new("1", (side_px, side_px)).save(tmp_path / "a.png")
    with pytest.raises(GazekitError, match="80 megapixels"):
        read_image(tmp_path / "a.png")


def test_images_are_listed_in_natural_order(tmp_path):
    for name in ("10.jpg", "2.PNG", "._2.png", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in list_images(tmp_path)] == ["2.PNG", "10.jpg"]


@pytest.mark.parametrize("image", [RGB, RGB[..., 0]])
def test_png_is_lossless(image):
    assert np.array_equal(decode_image(encode_png(image)), image)


@pytest.mark.parametrize("name", ["IMG_0001.HEIC", "a.heif", "a.avif"])
def test_a_phones_photo_comes_upright_and_in_its_colours(tmp_path, name):
    upright_rgb = np.zeros((64, 96, 3), np.uint8)
    upright_rgb[:32, :48] = 220, 120, 20
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(upright_rgb)).save(tmp_path / name, exif=exif.tobytes(), quality=95)
    assert list_images(tmp_path) == [tmp_path / name]
    assert np.abs(read_image(tmp_path / name).astype(int) - upright_rgb[..., ::-1]).mean() < 3


def test_a_heic_past_the_limit_is_refused(tmp_path, monkeypatch):
    PIL.Image.new("RGB", (96, 64)).save(tmp_path / "a.heic")
    monkeypatch.setattr("gazekit.video.images.MAX_IMAGE_PIXELS", 96 * 64 - 1)
    with pytest.raises(GazekitError, match="past the limit"):
        read_image(tmp_path / "a.heic")
