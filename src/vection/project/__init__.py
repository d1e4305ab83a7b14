"""Create a pipeline project, choose its recipe, and upgrade it: `vection init`, `use` and `upgrade`."""
