"""What every folder under fwguide/frameworks must do."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution

import pytest
from conftest import AGREE

import fwguide
from fwguide.base import paths
from fwguide.frameworks import FRAMEWORKS, label
from fwguide.frameworks.protocol import Framework
from fwguide.report.trends import series_key

# For each family: an array of the default type, which is awkward to read where that is possible.
ARRAYS = {
    "torch": "import torch; x = torch.nn.Parameter(torch.ones(2)); y = x.bfloat16()",
    "tf": "import keras; x = y = keras.Variable([1.0, 1.0], dtype=keras.config.floatx())",
    "jax": "import jax.numpy as jnp; x = jnp.ones(2); y = x.astype('bfloat16')",
}
SCRIPT = """
from fwguide.frameworks import FRAMEWORKS
framework = FRAMEWORKS[{key!r}]
framework.use_dtype("float64")
{array}
found = [framework.sees_gpu(), framework.to_numpy(x).tolist(), y, "64" in str(x.dtype)]
"""


@pytest.mark.frameworks
@pytest.mark.parametrize("key", FRAMEWORKS)
def test_a_framework_conforms(key, project):
    framework = FRAMEWORKS[key]
    assert isinstance(framework, Framework)
    assert (paths.PACKAGE / "frameworks" / key).is_dir()
    assert re.fullmatch("#[0-9a-f]{6}", framework.colour)
    for field in ("order", "title", "colour", "package"):
        values = [getattr(other, field) for other in FRAMEWORKS.values()]
        assert values.count(getattr(framework, field)) == 1
    assert label(key) == framework.title
    assert series_key(framework.package) == series_key(framework.project or framework.title) == key
    assert bool(framework.project) == bool(framework.repository)
    assert distribution(framework.package)
    assert key == "numpy" or key in distribution("fwguide").metadata.get_all("Provides-Extra")

    array = ARRAYS.get(framework.family, "import numpy; x = y = numpy.ones(2)")
    project.topic("t", "keep = ['found']", **{key: SCRIPT.format(key=key, array=array)})
    has_default_type = key != "tensorflow"
    assert fwguide.load("t").values("found") == {key: [False, [1, 1], [1, 1], has_default_type]}


def test_a_new_framework_is_one_folder(project):
    package = shutil.copytree(paths.PACKAGE, project.root / "fwguide")  # found first from there
    (package / "frameworks/mlx").mkdir()
    (package / "frameworks/mlx/__init__.py").write_text(
        "from fwguide.frameworks.protocol import Framework\n"
        "class MLX(Framework): key, order, title, package = 'mlx', 55, 'MLX', 'mlx'\n"
        "FRAMEWORK = MLX()"
    )
    project.topic("t", AGREE, flax="x = 1", mlx="x = 1", jax="x = 1")
    assert "JAX, MLX and Flax agree" in project.cli("run").stdout


@pytest.mark.frameworks
def test_keras_stays_off_a_macs_gpu_and_tf32_is_alike(tmp_path):
    assert FRAMEWORKS["keras"].environment(tmp_path, gpu=False)["KERAS_TORCH_DEVICE"] == "cpu"
    assert "KERAS_TORCH_DEVICE" not in FRAMEWORKS["keras"].environment(tmp_path, gpu=True)
    env = os.environ | FRAMEWORKS["pytorch"].environment(tmp_path, gpu=True)
    code = "import torch; print(torch.backends.cuda.matmul.allow_tf32)"
    assert subprocess.check_output([sys.executable, "-c", code], env=env).strip() == b"True"
