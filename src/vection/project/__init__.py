"""What `vection init` makes a project from: its files, its requirements and its repository."""
