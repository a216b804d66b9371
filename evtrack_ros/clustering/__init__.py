"""The clustering stage: event batches in, one frame of detections for each window out."""

from evtrack_ros.clustering.clusterer import Clusterer

__all__ = ["Clusterer"]
