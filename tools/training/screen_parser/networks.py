"""The two networks. Both take normalized RGB images (batch, 3, height, width) and return logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dsh_vision.segmentation.screen_schema import (
    CROP_HEIGHT,
    CROP_WIDTH,
    HEAD_SIZES,
    MASK_NAMES,
    PIXEL_MEAN,
    PIXEL_SCALE,
)

INITIAL_MASK_LOGIT = -4.0


def create_convolution(
    input_channels: int, output_channels: int, stride: int = 1, kernel_size: int = 3, dilation: int = 1
) -> nn.Sequential:
    padding = dilation * (kernel_size - stride + 1) // 2 if dilation == 1 else dilation
    convolution = nn.Conv2d(input_channels, output_channels, kernel_size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(output_channels), nn.ReLU(inplace=True))


def normalize_pixels(pixels: Tensor) -> Tensor:
    """Convert uint8 `pixels` (batch, height, width, 3) to the networks' input."""
    return (pixels.permute(0, 3, 1, 2).float() - PIXEL_MEAN) * PIXEL_SCALE


class Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.convolution = create_convolution(channels, channels, dilation=dilation)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.convolution(features)


class ScreenParserNetwork(nn.Module):
    """A U-Net from stride 4 to 64. It decodes to stride 8, where each cell predicts 2x2 cells of every mask."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            [
                nn.Sequential(create_convolution(3, 32, 4, 6), create_convolution(32, 48, 2), Residual(48)),
                nn.Sequential(create_convolution(48, 64, 2), Residual(64)),
                nn.Sequential(create_convolution(64, 96, 2), Residual(96)),
                nn.Sequential(create_convolution(96, 96, 2), Residual(96), Residual(96, 2), Residual(96)),
            ]
        )
        self.decoder = nn.ModuleList(
            [
                nn.Sequential(Residual(96), create_convolution(96, 64, kernel_size=1)),
                nn.Sequential(Residual(64), create_convolution(64, 48, kernel_size=1)),
                create_convolution(48, 48),
            ]
        )
        self.head = nn.Conv2d(48, 4 * len(MASK_NAMES), 1)
        self.head.bias.data.fill_(INITIAL_MASK_LOGIT)

    def forward(self, pixels: Tensor) -> Tensor:
        features, skips = pixels, []
        for stage in self.encoder:
            features = stage(features)
            skips.append(features)
        for stage, skip in zip(self.decoder, skips[-2::-1], strict=True):
            features = stage(functional.interpolate(features, scale_factor=2.0) + skip)
        return self.head(features)


class ElementClassifierNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            create_convolution(3, 32, 2, 4),
            create_convolution(32, 48, 2),
            Residual(48),
            create_convolution(48, 96, 2),
            Residual(96),
            create_convolution(96, 128, 2),
            nn.Flatten(),
            nn.Linear(128 * CROP_HEIGHT * CROP_WIDTH // 16**2, 160),
            nn.ReLU(),
        )
        self.head = nn.Linear(160, sum(HEAD_SIZES))

    def forward(self, pixels: Tensor) -> Tensor:
        return self.head(self.layers(pixels))


class HeadProbabilities(nn.Module):
    """Converts the classifier's logits to one softmax per head."""

    def forward(self, logits: Tensor) -> Tensor:
        return torch.cat([head.softmax(1) for head in logits.split(list(HEAD_SIZES), 1)], 1)
