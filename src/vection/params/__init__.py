"""The settings in params.yaml: their schema, reading and checking them, recipes and migrations."""
