# The settings' own defaults: any sensor, outdoors, with no tuning.
{}
