"""The kernel estimate as tables and charts show it. Positions are less the sample's centre."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Vector
from engine.core.runner import checkpoint
from engine.modality.estimate import COARSE, MEDIUM, critical_bandwidth, density_at, modes_at
from engine.modality.rule import Rule
from engine.modality.sample import Sample

_LEVELS = 48
_MOST_BRANCHES = 150


@dataclass(frozen=True, eq=False, kw_only=True)
class Portrait:
    bandwidth: float
    positions: Vector
    density: Vector
    locations: Vector  # of the modes that count
    heights: Vector
    basins: Vector


class Node(NamedTuple):
    """A mode at one bandwidth."""

    branch: int
    bandwidth: float
    location: float
    counted: bool


def portray(sample: Sample, bandwidth: float, rule: Rule) -> Portrait:
    positions, shares, step = density_at(sample, bandwidth, MEDIUM)
    modes = modes_at(sample, bandwidth, rule)
    locations = modes.locations[modes.counted]
    return Portrait(
        bandwidth=bandwidth,
        positions=positions,
        density=shares / step,
        locations=locations,
        heights=np.interp(locations, positions, shares) / step,
        basins=modes.basins[modes.counted],
    )


def grow_mode_tree(sample: Sample, rule: Rule, bandwidths: Sequence[float]) -> list[Node]:
    """The modes inside the rule's interval, from one mode down to well below `bandwidths`."""
    top = 1.4 * max(critical_bandwidth(sample, 1, rule), *bandwidths)
    bottom = min(top / 8, min(bandwidths) / 1.5)
    nodes: list[Node] = []
    above: list[Node] = []
    branches = 0
    for bandwidth in np.exp(np.linspace(math.log(top), math.log(bottom), _LEVELS)).tolist():
        checkpoint()
        modes = modes_at(sample, bandwidth, rule, COARSE)
        inside = (rule.low <= modes.locations) & (modes.locations <= rule.high)
        locations = modes.locations[inside]
        if len(locations) > _MOST_BRANCHES and nodes:
            break
        # No mode vanishes as the bandwidth falls, so each branch goes on in the nearest one.
        heirs = {
            int(np.abs(locations - node.location).argmin()): node.branch
            for node in above
            if len(locations)
        }
        above = []
        for index, counted in enumerate(modes.counted[inside].tolist()):
            branches += index not in heirs
            above.append(Node(heirs.get(index, branches), bandwidth, locations[index], counted))
        nodes += above
    return nodes
