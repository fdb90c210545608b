"""The summary fields that mean the same in every method, described once."""

from typing import Any

MEANINGS = {
    "rows_used": "Rows that were analysed.",
    "rows_dropped": "Rows left out because a value was missing.",
    "clusters": "The number of clusters.",
    "sizes": "The number of rows in each cluster.",
    "groups": "The number of groups.",
    "periods": "The number of periods.",
    "dimensions": "The number of dimensions that have coordinates.",
    "exact": "Whether the answer is proved to be the best.",
    "converged": "Whether the best fit settled before its steps ran out.",
    "starts": "The starts that the search made.",
    "starts_reaching_best": "Starts that ended as well as the best. If few, try more.",
    "log_likelihood": "Of the fitted model, in the data's own units.",
    "parameters": "The number of free parameters.",
    "bic": "-2 log L + d log n, so lower is better.",
    "total_ss": "The sum of squares about the mean.",
    "total_inertia": "The sum of all the eigenvalues.",
    "statistic": "The test's statistic.",
    "chi_square": "Pearson's statistic against independence.",
    "df": "The degrees of freedom.",
    "p_value": "The chance of a statistic at least as extreme, if the null hypothesis holds.",
    "replicates": "The samples that were simulated for the p-value.",
    "monte_carlo_error": "The standard error that simulation leaves in `p_value`.",
}


def describe_common_fields(schema: dict[str, Any]) -> None:
    for name, field in schema["properties"].items():
        if name in MEANINGS:
            field.setdefault("description", MEANINGS[name])
