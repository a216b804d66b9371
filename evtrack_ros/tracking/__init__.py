"""The tracking stage: detections in, tracks out."""
