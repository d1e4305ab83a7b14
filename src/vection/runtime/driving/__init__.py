"""Running a driving export: from Python, over a log, in Donkeycar, and in Udacity's simulator."""
