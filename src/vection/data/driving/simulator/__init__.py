"""A driving simulator: a flat town, empty or with traffic, built on highway-env's lanes and kinematics.

As in highway-env, units are metres and radians, y points down the map, and positive turns are to the right.
"""
