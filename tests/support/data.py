import json
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from engine.core.dataset import Dataset
from engine.examples import example_path
from service.reading import read_file

REFERENCE = Path(__file__).parents[1] / "reference"
HEADLINE = json.loads((REFERENCE / "headline.json").read_text())
PAPERS = json.loads((REFERENCE / "papers.json").read_text())
PEERS = {case["id"]: case for case in json.loads((REFERENCE / "peers.json").read_text())}


def example(name):
    """A bundled dataset, as the service reads it."""
    if name is None:
        return dataset({})
    reading = read_file(example_path(name))
    return Dataset.of(reading.table, reading.profile)


def example_job(method):
    """A method's declared example: the analysis, and its data."""
    analysis = method(**method.about.example.params)
    linked = {id: example(id.removeprefix("example:")) for id in analysis.links()}
    return analysis, replace(example(method.about.example.dataset), linked=linked)


def dataset(columns):
    arrays = {name: pa.array(cells, from_pandas=True) for name, cells in columns.items()}
    return Dataset.of(pa.table(arrays))
