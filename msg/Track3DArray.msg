# The 3D tracks at one instant. It is published when there are none, too.

# The stamp is the instant's ROS time on the rig's first camera; the frame is the world frame.
std_msgs/Header header

# Counts the publisher's messages from 0. A gap is a loss; a step back is a restart.
uint64 sequence

# The instant on the clock that aligns the cameras (the setting fusion_clock), in microseconds.
int64 t_us

# Goes up when that clock starts again.
uint32 epoch

# Every camera's stream has ended.
bool last

# Names one run of the fusion node: the UTC time of its start, in microseconds. Identities start at
# 1 again after a restart, so an object is the pair (tracker_epoch, id).
uint64 tracker_epoch

Track3D[] tracks
