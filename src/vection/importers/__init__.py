"""Import the published systems' checkpoints and settings: `vection import`.

To support another network, add a module to `systems/` that describes it with a `system.System`.
"""
