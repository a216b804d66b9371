# How rosbag2 stores a recording. Its zstd_fast preset leaves out entropy coding, and so saves
# almost nothing on events.
compression: Zstd
compressionLevel: Default
