"""The public classes and functions for writing networks and losses. Importing them starts TensorFlow."""

from vection.models.driving.base import Policy
from vection.models.driving.framing import Framing
from vection.models.flow.base import FlowNetwork
from vection.models.loss import Loss, masked_mean
from vection.models.ops.correlation import correlate, correlate_rows, l2_normalise
from vection.models.ops.resizing import resize, resize_flow
from vection.models.ops.tensors import size_of
from vection.models.ops.truth import downsample_truth
from vection.models.ops.warping import in_frame, warp
from vection.models.sceneflow.base import SceneFlowNetwork
