name: Prepare a hosted runner
description: Installs nox and uv, and lets the examples that need more than Python run.
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version-file: .python-version
    - shell: bash
      run: |
        pip install --quiet nox uv
        # PyTorch's CUDA libraries would take most of the runner's disk.
        echo "UV_TORCH_BACKEND=cpu" >> "$GITHUB_ENV"
        # Servers that cannot be kept on loopback run in a network namespace.
        sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
        docker pull --quiet tensorflow/serving
