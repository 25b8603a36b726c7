"""A built dataset for other libraries."""

from typing import TYPE_CHECKING

from gazekit.dataset.reader import Dataset
from gazekit.dataset.schema import IMAGE_COLUMNS, SCHEMAS
from gazekit.recording.study import Study

if TYPE_CHECKING:
    import pandas as pd

    from gazekit.samples.torch_dataset import GazeDataset


def dataframe(study: Study, images: bool = False) -> "pd.DataFrame":
    """One row for each sample. With `images`, those columns hold `{"bytes": ...}` of JPEG or PNG."""
    columns = [name for name in SCHEMAS["data"].names if images or name not in IMAGE_COLUMNS]
    return Dataset.open(study).table(columns).to_pandas()


def torch_dataset(study: Study) -> "GazeDataset":
    """The same rows, in the same order, as a `torch.utils.data.Dataset`."""
    from gazekit.samples.torch_dataset import GazeDataset

    return GazeDataset(Dataset.open(study))
