# The published method that the project starts from. It suits a quiet scene with one target.
# Its own flight also set `region: [400, 100, 900, 720]`.
window_us: 50000
polarity: "on"
filter_noise: false
group_radius_px: 40
grid_divisions: 3
merge_gap_px: 0
min_events: 10

motion_model: smoothed
velocity_blend: 0.3
gate_px: 100.0
use_extents: false
confirm_hits: 3
min_travel_px: 0.0
coast_us: 150000  # a fourth missed window ends a track
candidate_coast_us: 150000
primary_hold_us: 0
max_tracks: 4096
