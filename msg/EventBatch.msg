# Events in arrival order. Each batch decodes on its own, so a lost one harms no other.

# The stamp is the ROS time of end_us; the frame is the camera's optical frame.
std_msgs/Header header

# Counts the publisher's messages from 0. A gap is a loss; a step back is a restart or a loop.
uint64 sequence

# Sensor time, in microseconds, that the events' offsets count from.
int64 start_us

# How far the sensor's clock is known to have run: every window that ends by then is complete.
int64 end_us

# Goes up when the sensor's clock jumps or its size changes, which resets the later stages.
uint32 epoch

# The sensor's size in pixels.
uint32 width
uint32 height

# The source cannot wait, so a consumer that falls behind drops the oldest batches.
bool live

# The stream ends with this batch.
bool last

# Eight bytes an event, little-endian:
#   uint32  microseconds after start_us
#   uint16  column, from the left
#   uint16  row, from the top, in bits 0-14; bit 15 is set for a rise in brightness
uint8[] events
