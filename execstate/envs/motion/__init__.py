"""Where the robot and the objects are in each frame of a skill."""
