"""Name a cause by reproducing it. Each module tests for some entries of the catalogue."""

from fwguide.diagnose.causes import attention, elementwise, layouts, norms, spatial
from fwguide.diagnose.causes.scene import Scene
from fwguide.diagnose.findings import Cause

TESTS = (
    norms.norm,
    norms.stated_epsilon,
    spatial.convolution,
    attention.library,
    attention.spelt_out,
    elementwise.dropout,
    elementwise.activation,
    elementwise.along_axis,
    layouts.flattening,
    spatial.pooling,
    spatial.resizing,
    spatial.shuffling,
)
# The page of the catalogue that has each entry.
PAGES = {
    "sequences": "attention_scale mask_polarity",
    "transformers": "rotary_pairing rotary_base kv_heads causal_mask padding_mask",
    "images": "antialias bicubic nearest resize_mode align_corners",
    "files": "square_weight",
}


def explain(scene: Scene) -> list[Cause]:
    tests = (layouts.weight,) if scene.suspect.where == "weights" else TESTS
    return next((found for test in tests if (found := test(scene))), [])


def address(cause: Cause) -> str:
    """Its entry, within the site."""
    if cause.id == "activation":
        return "porting/defaults.html"
    page = next((page for page, ids in PAGES.items() if cause.id in ids.split()), "layers")
    return f"porting/{page}.html#{cause.id.replace('_', '-')}"
