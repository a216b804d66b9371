# One object at its array's instant, in the rig's world frame.

string DRONE=drone
string UNKNOWN=unknown
string MACHINE=machine
string BIRD=bird
string INSECT=insect

# Never given to another object within one tracker_epoch.
uint32 id

# Position, m, and velocity, m/s.
geometry_msgs/Point position
geometry_msgs/Vector3 velocity

# Covariance of (x, y, z, vx, vy, vz), row by row.
float64[36] covariance

# Its width as one camera sees it.
float64 size_m

# The fusion's choice of target. At most one track in an array has it.
bool primary

# Fewer than two cameras saw it, apart from other objects, at this instant; and the time since two
# last did. Its range is then largely predicted.
bool coasting
uint32 unmeasured_us

# DRONE or UNKNOWN, and the confidence that it is a drone, from 0 to 1.
string label
float64 confidence

# Blade-pass rate; 0 when it is not known.
float64 rotor_hz

# The cameras that measured it at this instant, and the id of its Track in each.
string[] cameras
uint32[] camera_track_ids

# What its motion suggests: MACHINE, BIRD, INSECT or UNKNOWN.
string kind
