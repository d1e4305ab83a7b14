# The run that made DWARF's pretrained weights. It continues dwarf-cpu.
extends: dwarf-cpu
iterations: 11000
resumeFrom: dwarf-cpu
valFreq: 1000
visFreq: 5500
data: {synthetic: {scenes: 22000}}
augment: {smallStart: {until: 0.84}}
