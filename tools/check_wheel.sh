#!/usr/bin/env bash
# Builds an sdist, and from it a manylinux wheel in wheelhouse/. Then tests that wheel outside the
# checkout with no compiler on the path, and compares its trees on lesser processors.
#
#     tools/check_wheel.sh OLDEST_PYTHON [NEWER_PYTHON ...]
#
# The first Python gets the oldest declared dependencies, and the others the newest.
# Needs `pip install --group wheels`, and on x86-64 qemu-user and valgrind.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: $0 OLDEST_PYTHON [NEWER_PYTHON ...]" >&2; exit 2; }
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python -m build --outdir "$work/dist" "$root" >"$work/log" 2>&1 || { cat "$work/log"; exit 1; }
auditwheel repair --wheel-dir "$work/wheel" "$work"/dist/*.whl
mkdir -p "$root/wheelhouse" && cp "$work"/dist/*.tar.gz "$work"/wheel/*.whl "$root/wheelhouse"

# The tests come from the sdist, without the sources beside them.
mkdir "$work/tests" && cd "$work/tests"
tar -xzf "$work"/dist/*.tar.gz --strip-components=1 && rm -r fastgini fastgini.egg-info
resolution=lowest-direct
for python in "$@"; do
    environment=$work/$resolution
    uv venv --quiet --clear --python "$python" "$environment"
    uv pip install --quiet --python "$environment" --resolution $resolution --only-binary :all: \
        -r pyproject.toml --extra test "$work"/wheel/*.whl
    uv pip list --python "$environment" | grep -E "^(narwhals|numpy|pandas|scikit-learn|scipy) "
    PATH=$environment/bin pytest -n auto -q -rf
    resolution=highest
done

[ "$(uname -m)" = x86_64 ] || exit 0
# Without the test extra, whose pyarrow may need AVX itself.
uv venv --quiet --python "$1" "$work/bare"
uv pip install --quiet --python "$work/bare" "$work"/wheel/*.whl
fingerprint=("$work/bare/bin/python" tools/fingerprint.py)
expected=$("${fingerprint[@]}")
test "$(qemu-x86_64 -cpu Nehalem "${fingerprint[@]}" baseline)" = "$expected"
test "$(valgrind --quiet --tool=none "${fingerprint[@]}" avx2)" = "$expected"
echo "The same trees without AVX and without AVX-512: $expected"
