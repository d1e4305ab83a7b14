"""The public classes and functions for writing dataset readers and options, which need no TensorFlow."""

from vection.data.reader import Dataset
from vection.params.section import ADJUSTABLE
from vection.params.section import Section as Options
