"""What every layer uses: errors, the console, paths, and the tasks' inputs and outputs."""
