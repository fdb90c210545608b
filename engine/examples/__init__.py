"""Small public datasets, each with its credit."""

from pathlib import Path

CREDITS = {
    "author": "Letter counts in 12 texts. Greenacre (2007), by way of R's ca package.",
    "banknote": "Six measurements in mm of 100 genuine and 100 forged Swiss banknotes. Flury and "
    "Riedwyl (1988), by way of R's mclust package.",
    "carcinoma": "Seven pathologists' diagnoses of 118 slides. Agresti (2002), by way of R's poLCA "
    "package.",
    "decathlon": "Results of 41 decathletes. Agrocampus Rennes, by way of R's FactoMineR package.",
    "doubs": "The environment and the fish at 30 sites on the river Doubs. Verneaux (1973), by way "
    "of R's ade4 package.",
    "election": "How 1,785 voters rated two candidates' traits, with missing answers. The 2000 "
    "National Election Study, University of Michigan, by way of R's poLCA package.",
    "eurodist": "Road distances in km between 21 European cities. The Cambridge Encyclopaedia, by "
    "way of R's datasets package.",
    "faithful": "Eruptions of Old Faithful and the waits between them, in minutes. Azzalini and "
    "Bowman (1990) and Haerdle (1991), by way of R's datasets package.",
    "farms": "Four ecological factors on 20 farms. Jongman, ter Braak and van Tongeren (1987) and "
    "Gower and Hand (1996), by way of R's MASS package.",
    "iris": "Four measurements in cm of 150 irises. Anderson (1935) and Fisher (1936), by way of "
    "R's datasets package.",
    "loire_wine": "Sensory ratings of 21 Loire wines. INRA, Angers, by way of R's FactoMineR "
    "package.",
    "longley": "Seven highly collinear economic series, 1947 to 1962. Longley (1967), by way of "
    "R's datasets package.",
    "rankrock": "Ten music groups as ranked by 51 students. From R's ade4 package.",
    "stamps": "Thickness in mm of 485 Hidalgo stamps. Izenman and Sommer (1988), by way of R's "
    "multimode package.",
    "stars_cyg": "Log temperature and log light of 47 stars of the cluster CYG OB1. Rousseeuw and "
    "Leroy (1987), by way of R's robustbase package.",
    "transitions_grandparents_parents": "The values that 129 Spanish families held most important, "
    "from grandparents (rows) to parents (columns). Garcia et al. (1997), as printed by Greenacre "
    "and Clavel.",
    "transitions_parents_students": "The values that 129 Spanish families held most important, "
    "from parents (rows) to students (columns). Garcia et al. (1997), as printed by Greenacre and "
    "Clavel.",
    "uscrime": "Crime rates (y) of 47 US states in 1960. Ehrlich (1973) and Vandaele (1978), by "
    "way of R's MASS package.",
    "wg93": "Attitudes to science of 871 West Germans. International Social Survey Programme 1993, "
    "by way of R's ca package.",
    "wielkopolska_complex_feature": "An index of infrastructure for the 35 poviats of "
    "Wielkopolska. Młodak, Table 2.",
    "wielkopolska_infrastructure": "Seven measures of infrastructure in the 35 poviats of "
    "Wielkopolska. Młodak, Table 1.",
}


def example_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.csv")
