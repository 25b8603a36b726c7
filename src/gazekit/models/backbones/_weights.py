"""What goes with loading anybody's pretrained weights."""

from collections.abc import Iterator
from contextlib import contextmanager

from gazekit.errors import GazekitError


@contextmanager
def loading_weights(weights: str, network: str) -> Iterator[None]:
    """Keeps the hub's telemetry off, and says what to do about a failure."""
    import huggingface_hub.constants

    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    try:
        yield
    except Exception as error:  # hubs, archives and unpickling each have their own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise GazekitError(
            f"The weights '{weights}' could not be loaded ({cause}). Pass --weights a .safetensors or .pth file of "
            f"{network}, or --weights random."
        ) from error
