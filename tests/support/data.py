import json
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from engine.core.dataset import Dataset
from engine.examples import example_path

REFERENCE = Path(__file__).parents[1] / "reference"
HEADLINE = json.loads((REFERENCE / "headline.json").read_text())


def example(name):
    return Dataset.of(pyarrow.csv.read_csv(example_path(name)))


def dataset(columns):
    arrays = {name: pa.array(cells, from_pandas=True) for name, cells in columns.items()}
    return Dataset.of(pa.table(arrays))
