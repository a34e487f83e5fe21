"""The architecture of both recognizers: 2D convolutions over glyph shapes, then dilated ones along the line."""

from dataclasses import dataclass

import torch
from torch import nn

from dsh_vision.ocr.recognition.line_input import STEP_COLUMNS, STRIDE_COLUMNS
from tools.training.synthesis.lines.alphabets import SCREEN_ALPHABET, SCRIPT_ALPHABET

# Output channels, kernel, stride and padding of each layer.
STEM_LAYERS = (
    (32, (4, 4), (2, 2), (1, 1)),
    (48, (3, 3), (2, 1), (1, 1)),
    (96, (3, 4), (2, 2), (1, 1)),
    (192, (3, 3), (1, 1), (0, 1)),
)
DILATIONS = 1, 2, 4, 8, 1
INITIAL_BACKGROUND_LOGIT = 6  # of class 0, which most steps have


@dataclass(frozen=True)
class OutputSchema:
    name: str
    alphabet: str
    has_centers: bool  # a last output that marks character centres; without it, the classes are trained with CTC

    @property
    def output_count(self) -> int:
        return len(self.alphabet) + self.has_centers


SCREEN_SCHEMA = OutputSchema("screen_recognizer", SCREEN_ALPHABET, has_centers=True)
SCRIPT_SCHEMA = OutputSchema("script_recognizer", SCRIPT_ALPHABET, has_centers=False)
SCHEMAS = {schema.name: schema for schema in (SCREEN_SCHEMA, SCRIPT_SCHEMA)}


class LineNetwork(nn.Module):
    """Maps (batch, 1, height, width) in [0, 1] to logits of shape (batch, width / STEP_COLUMNS, outputs)."""

    def __init__(self, schema: OutputSchema) -> None:
        super().__init__()
        self.schema = schema
        convolutions, channel_count = [], 1
        for shape in STEM_LAYERS:
            convolutions.append(nn.Conv2d(channel_count, *shape, bias=False))
            channel_count = shape[0]
        convolutions += [
            nn.Conv2d(channel_count, channel_count, (1, 3), 1, (0, dilation), (1, dilation), bias=False)
            for dilation in DILATIONS
        ]
        self.layers = nn.ModuleList(nn.Sequential(conv, nn.BatchNorm2d(conv.out_channels)) for conv in convolutions)
        self.head = nn.Conv2d(channel_count, STRIDE_COLUMNS // STEP_COLUMNS * schema.output_count, 1)
        self.head.bias.data[:: schema.output_count] = INITIAL_BACKGROUND_LOGIT

    def is_residual(self, layer_index: int) -> bool:
        return layer_index >= len(STEM_LAYERS)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        for index, layer in enumerate(self.layers):
            features = layer(features).relu_() + features if self.is_residual(index) else layer(features).relu_()
        return self.head(features).permute(0, 2, 3, 1).reshape(len(features), -1, self.schema.output_count)
