"""Tensor operations that run at any image size and convert to every export format.

Unless a function says otherwise, tensors are [batch, height, width, channels]. *Planes* are the same values
as [batch, channels, height, width]. `portable.py` holds the workarounds for ONNX and LiteRT.
"""
