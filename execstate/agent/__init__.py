"""The turn loop, the policy and the model clients."""
