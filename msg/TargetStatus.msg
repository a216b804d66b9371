# Which track the other target topics describe, and how far it can be relied on.

# There is no target: none has been chosen yet, or the lock was released with nothing in view.
uint8 NONE=0
# The target was measured in this window.
uint8 MEASURED=1
# The target is hidden, and its position is predicted.
uint8 COASTING=2
# The target is gone, or the input has stopped. The other target topics are silent.
uint8 LOST=3

# The stamp is the ROS time of t_us, or the present when the input has stopped.
std_msgs/Header header

# Counts the publisher's messages from 0.
uint64 sequence

# The latest window's end on the sensor's clock in microseconds, and that clock's epoch.
int64 t_us
uint32 epoch

# The stream ends with this message.
bool last

# One of the constants above.
uint8 state

# The target's identity, as in the tracks. The id is 0 in state NONE.
uint64 tracker_epoch
uint32 id

# The user chose this track. It is never replaced by another until the lock is released.
bool locked

# The track's label, and the time since it was last measured. Empty and 0 without a track.
string label
uint32 unmeasured_us
