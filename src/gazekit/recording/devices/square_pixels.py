"""Fits a camera that is described at a file's stored size to that file's frames, whose pixels are made square."""

from gazekit.recording.devices.device import Device, same_shape
from gazekit.video.pixel_shape import PixelShape


def with_square_camera(device: Device, shape: PixelShape) -> Device:
    """Unchanged unless the camera has the stored frames' shape, upright or on its side, and not the square ones'."""
    camera = device.camera
    if shape.is_square or not camera.width_px or not camera.height_px:
        return device
    described_px = camera.width_px, camera.height_px
    if same_shape(described_px, shape.square_px) or same_shape(described_px[::-1], shape.square_px):
        return device
    if same_shape(described_px, shape.stored_px):
        side, length_px, centre, centre_px = "width_px", camera.width_px, "cx", camera.cx
        fx = camera.fx and camera.fx * shape.aspect
        fy = camera.fy
    elif same_shape(described_px[::-1], shape.stored_px):
        side, length_px, centre, centre_px = "height_px", camera.height_px, "cy", camera.cy
        fx = camera.fx
        fy = camera.fy and camera.fy * shape.aspect
    else:
        return device
    # A missing fy stays missing: with square pixels it equals fx.
    update = {side: round(length_px * shape.aspect), "fx": fx, "fy": fy}
    update[centre] = None if centre_px is None else (centre_px + 0.5) * shape.aspect - 0.5
    return device.model_copy(update={"camera": camera.model_copy(update=update)})
