"""The geometry of images and of camera rigs."""
