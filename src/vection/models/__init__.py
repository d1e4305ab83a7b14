"""Networks, losses and their tensor operations.

Importing this package starts TensorFlow, without its start-up messages.
"""

from vection.models.startup import start_tensorflow

start_tensorflow()
