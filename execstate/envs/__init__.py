"""Houses, the skill rules, the simulator back ends and the Gymnasium environment."""
