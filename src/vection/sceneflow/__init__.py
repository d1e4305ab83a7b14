"""Stereo scene flow: each pixel's depth and 3D motion, from two rectified pairs."""

from vection.flow import OUTPUTS as _FLOW
from vection.tasks import Port, image_port

INPUTS = {
    "left1": image_port("the first left frame"),
    "right1": image_port("the first right frame"),
    "left2": image_port("the second left frame"),
    "right2": image_port("the second right frame"),
}
OUTPUTS = {
    "disparity1": Port("float32", ("height", "width"), "the first disparity, in pixels", ("width",)),
    "disparity2": Port("float32", ("height", "width"), "the second disparity, at left1's pixels", ("width",)),
    "flow": _FLOW["flow"],
}
TOLERANCE = 0.01
