"""Small public datasets, each with its credit."""

from pathlib import Path

CREDITS = {
    "banknote": "Six measurements in mm of 100 genuine and 100 forged Swiss banknotes. Flury and "
    "Riedwyl (1988), by way of R's mclust package.",
    "eurodist": "Road distances in km between 21 European cities. The Cambridge Encyclopaedia, "
    "by way of R's datasets package.",
    "faithful": "Eruptions of Old Faithful and the waits between them, in minutes. Azzalini and "
    "Bowman (1990) and Haerdle (1991), by way of R's datasets package.",
    "longley": "Seven highly collinear economic series, 1947 to 1962. Longley (1967), by way of "
    "R's datasets package.",
    "stamps": "Thickness in mm of 485 Hidalgo stamps. Izenman and Sommer (1988), by way of R's "
    "multimode package.",
    "uscrime": "Crime rates (y) of 47 US states in 1960. Ehrlich (1973) and Vandaele (1978), by "
    "way of R's MASS package.",
}


def example_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.csv")
