# For targets above 10,000 px/s: a window each millisecond, published 200 times a second.
window_us: 1000
agility_px_s2: 8000000.0
max_speed_px_s: 30000.0
coast_us: 50000
candidate_coast_us: 3000
publish_period_us: 5000
ignore_rain: false
