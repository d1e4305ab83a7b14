"""Kestrel, the pretrained network: global matching, and then recurrent updates from coarse to fine.

Start with `model.py`; docs/flow.md has a diagram. A *cell* is a pixel of a level's grid. The parts pass on
*estimates*: [batch, rows, columns, 3], holding the flow and its median error, in cells.
"""
