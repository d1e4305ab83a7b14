"""The `detailed` style of synthetic scene: the `full` style, with more of what its networks get wrong.

That is small and thin things, blank ground under a still camera, repeating patterns, and unequal light.
"""
