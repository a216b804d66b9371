# One object in one window. Pixels count from the top-left pixel.

# Mean position of its events, px.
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

# How many other pieces of clutter, such as leaves, usually lie within about 100 px: 0 in open sky.
float32 crowd
