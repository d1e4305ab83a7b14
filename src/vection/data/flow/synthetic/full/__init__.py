"""The `full` style of synthetic scene, for full-size frames.

`scene` chooses what to show. `places` builds streets and rooms, which `things` furnishes, with textures from
`drawings`. `sprites` renders the two frames and their flow, and `recording` adds a camera's flaws.

In this package a point is (x, y), and a size is (width, height), as in OpenCV.
"""
