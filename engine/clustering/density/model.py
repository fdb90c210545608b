"""The stored rule that puts new rows into density clusters."""

from engine.clustering.partitions.models import CloudClassifier, Scores
from engine.core.arrays import IntVector, Matrix


class NearestAnchor(CloudClassifier):
    """`centres` are the core rows, the rows that climbed, or the centres of BIRCH's clusters."""

    labels: IntVector  # of each of those
    reach: float  # a row with none this near is noise

    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        from engine.clustering.density.dbscan import nearest_labels

        return nearest_labels(self.centres, self.labels, points, self.reach), {}
