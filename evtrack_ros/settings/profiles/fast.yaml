# For targets above 10,000 px/s: a window each millisecond, published 200 times a second.
window_us: 1000
agility_px_s2: 200000.0
report_chance: 0.2  # they are gone before the model is sure
coast_us: 50000
memory_us: 50000
publish_period_us: 5000
