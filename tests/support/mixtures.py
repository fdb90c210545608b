"""Samples from mixtures."""

import numpy as np


def normal_sample(rng, rows, columns, clusters, separation=2.0):
    """Rows of clusters that differ in mean and covariance, and each row's cluster."""
    labels, points = rng.integers(clusters, size=rows), rng.normal(size=(rows, columns))
    for cluster in range(clusters):
        mixing = np.eye(columns) + rng.normal(size=(columns, columns)) / (2 * np.sqrt(columns))
        centre = separation * rng.normal(size=columns)
        points[labels == cluster] = points[labels == cluster] @ mixing + centre
    return points, labels


def class_sample(rng, rows, items, levels, clusters):
    """Answers coded from 0, and each row's class."""
    labels = rng.integers(clusters, size=rows)
    ladders = rng.dirichlet(np.full(levels, 2.0), (clusters, items)).cumsum(axis=2)
    return (rng.random((rows, items, 1)) > ladders[labels, :, :-1]).sum(axis=2), labels


def named(values):
    return {f"x{index}": column for index, column in enumerate(np.transpose(values))}


def agreement(labels, clusters):
    """The share of rows that are in their true group's commonest cluster."""
    clusters = np.asarray(clusters)
    commonest = [np.bincount(clusters[labels == label]) for label in np.unique(labels)]
    distinct = len({counts.argmax() for counts in commonest}) == len(commonest)
    return distinct * sum(counts.max() for counts in commonest) / len(labels)
