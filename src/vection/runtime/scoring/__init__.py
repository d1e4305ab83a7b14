"""`vection score`: scoring the prediction files of any tool against truth files."""
