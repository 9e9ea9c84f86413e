"""The printed form of a model, which is also the way to write and edit one."""
