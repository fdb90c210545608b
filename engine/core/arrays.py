"""Array types. Each carries its dtype and dimensions, from which kernels get their signatures."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Vector = Annotated[NDArray[np.float64], "float64", 1]
Matrix = Annotated[NDArray[np.float64], "float64", 2]
Cube = Annotated[NDArray[np.float64], "float64", 3]

Vector32 = Annotated[NDArray[np.float32], "float32", 1]
Matrix32 = Annotated[NDArray[np.float32], "float32", 2]

IntVector = Annotated[NDArray[np.int64], "int64", 1]
IntMatrix = Annotated[NDArray[np.int64], "int64", 2]

BoolVector = Annotated[NDArray[np.bool_], "bool", 1]
BoolMatrix = Annotated[NDArray[np.bool_], "bool", 2]
