"""The formats that a model can be exported to, and the error for one that fails."""

from vection.core.console import VectionError

FILES = {
    "savedmodel": "saved_model",
    "onnx": "model.onnx",
    "litert": "model.tflite",
    "onnx-fixed": "model-fixed.onnx",
    "onnx-int8": "model-int8.onnx",
    "litert-float16": "model-float16.tflite",
    "litert-int8": "model-int8.tflite",
}
"""Each format's file or folder within an export."""
ANY_SIZE = ("savedmodel", "onnx", "onnx-int8")
"""The formats that take frames of any size. The others take `export.size` only."""
CALIBRATED = ("onnx-int8", "litert-int8")
"""The formats with int8 activations, whose ranges are measured on samples."""
REDUCED = ("litert-float16", *CALIBRATED)
"""The formats with reduced precision, which cannot agree with the model exactly."""


class FormatError(VectionError):
    """One format cannot be made, does not run, or fails its check."""

    def __init__(
        self,
        file: str,
        problem: str,
        advice: str = "To ship the other formats, take this one out of export.formats.",
    ) -> None:
        """Write the message. `problem` continues a sentence that starts with the name of the `file`."""
        super().__init__(f"{file} {problem}. Nothing was exported. {advice}")
        self.problem = problem
