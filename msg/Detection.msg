# One group of events in one window. Pixels count from the top-left pixel.

# Mean position of the events, px.
float32 x
float32 y

# Drift of the events within the window, px/s.
float32 vx
float32 vy

# Extent, px.
float32 width
float32 height

# From the events' mean time to the window's end.
float32 age_us

# How many events the group holds.
uint32 events

# Rotor evidence: ON and OFF events in equal slices of the window, oldest first.
uint16[40] on_bins
uint16[40] off_bins
