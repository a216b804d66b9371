# One object in one window. Pixels count from the top-left pixel.
# With the noise filter on, means are over the pixels that fired; without it, over the events.

# Mean position, px.
float32 x
float32 y

# Drift within the window, px/s.
float32 vx
float32 vy

# The bounding box: its first column and row, and how many it covers.
float32 left
float32 top
float32 width
float32 height

# From the mean time, which the position belongs to, to the window's end.
float32 age_us

# How many events it holds, and from how many pixels (as many as events without the noise filter).
uint32 events
uint32 pixels

# Rotor evidence, zero without the noise filter.
# A flip is an OFF event followed by an ON event at one pixel. A period is the time between two flips
# of one pixel, if a rotor could have made it. The steady ones agree, and period_us is their mean.
uint32 flips
uint32 periods
uint32 steady_periods
float32 period_us

# How far the steady flips come at one phase of the period: near 1 for a lamp or an insect's wings,
# which flicker as a whole, and near 0 for blades, which reach each pixel in turn.
float32 synchrony

# How far ON and OFF events come at the same moments: near 0 for a lamp, near 1 for a rotor.
float32 mixing

# How many dim pieces, such as leaves, usually lie within about 64 px. 1 or less in open sky.
float32 crowd
