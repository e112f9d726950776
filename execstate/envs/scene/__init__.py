"""A house and the robot as rigid bodies, and what a simulator must do with them."""
