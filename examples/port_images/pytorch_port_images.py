# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "pillow", "torch", "torchvision"]
# ///
"""Images: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
import io
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torchvision.transforms.v2 import functional as TF

# %% antialias
x = torch.tensor([8.0, 0, 0, 0, 8, 0, 0, 0])
resize = partial(
    F.interpolate, x.view(1, 1, 1, 8), (1, 2), mode="bilinear"
)
default, fixed = resize().ravel(), resize(antialias=True).ravel()
print(default, fixed)

# %% bicubic
x = torch.tensor([0.0, 1.0])
resize = partial(
    F.interpolate, x.view(1, 1, 1, 2), (1, 4), mode="bicubic"
)
default, fixed = resize().ravel(), resize(antialias=True).ravel()
print(default, fixed)

# %% nearest
x = torch.tensor([0.0, 1, 2, 3, 4])
resize = partial(F.interpolate, x.view(1, 1, 5), 2)
default = resize(mode="nearest").ravel()
fixed = resize(mode="nearest-exact").ravel()
print(default, fixed)

# %% resize_mode
x = torch.tensor([0.0, 1.0])
resize = partial(F.interpolate, x.view(1, 1, 1, 2), (1, 4))
default, fixed = resize().ravel(), resize(mode="bilinear").ravel()
print(default, fixed)

# %% align_corners
x = torch.tensor([0.0, 3.0])
default = nn.UpsamplingBilinear2d((1, 4))(x.view(1, 1, 1, 2)).ravel()
fixed = default
print(default, fixed)

# %% centre_crop
x = torch.tensor([[0.0, 1, 2, 3, 4]])
default = TF.center_crop(x, (1, 2))
fixed = default
print(default, fixed)

# %% jpeg
noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), "uint8")
Image.fromarray(noise).save(file := io.BytesIO(), "JPEG", quality=90)
pillow = np.array(Image.open(file), int)
pixels = TF.to_image(Image.open(file)).permute(1, 2, 0)
default = abs(pixels.numpy() - pillow).max()
fixed = default
print(default, fixed)

# %% brightness
x = torch.tensor([[[0.2, 0.4, 0.6]]])  # one pixel
default = TF.adjust_brightness(x.permute(2, 0, 1), 0.5).ravel()
fixed = default
print(default, fixed)

# %% contrast
x = torch.tensor([[[0.2, 0.4, 0.6]]])
default = TF.adjust_contrast(x.permute(2, 0, 1), 0.5).ravel()
fixed = default
print(default, fixed)

# %% saturation
x = torch.tensor([[[0.2, 0.4, 0.6]]])
default = TF.adjust_saturation(x.permute(2, 0, 1), 0.5).ravel()
fixed = default
print(default, fixed)

# %% blur
x = torch.ones((3, 3))
default = TF.gaussian_blur(x[None], 3, 1.0)[0, 0]
fixed = default
print(default, fixed)

# %% patches
x = torch.tensor(
    [[[[1.0, 10.0], [2.0, 20.0]]]]
)  # two pixels, two channels
default = F.unfold(x.permute(0, 3, 1, 2), (1, 2)).ravel()
fixed = default.view(2, -1).T.ravel()
print(default, fixed)

# %% pad_order
x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
default, fixed = F.pad(x, (1, 0, 0, 0)), F.pad(x, (0, 0, 1, 0))
print(default, fixed)

# %% meshgrid
x = torch.tensor([0, 1])
default = torch.meshgrid(x, x)[0]
fixed = torch.meshgrid(x, x, indexing="xy")[0]
print(default, fixed)
