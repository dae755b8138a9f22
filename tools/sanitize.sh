#!/usr/bin/env bash
# Builds the core with bounds checks, assertions, AddressSanitizer and UndefinedBehaviorSanitizer,
# apart from the ordinary build, and runs the tests or the fuzzer on it. Needs Linux and gcc.
#
#     tools/sanitize.sh tests [pytest options]
#     tools/sanitize.sh fuzz [options of fuzz.py]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
case "${1:-}" in
    tests) command=(-m pytest --capture=sys) ;;  # a report goes straight to the terminal
    fuzz) command=(tools/fuzz.py) ;;
    *) echo "usage: $0 tests|fuzz [options]" >&2; exit 2 ;;
esac
shift

# The build gets a folder that looks like a checkout, so that paths in options still hold.
stage=$root/build/sanitized
cd "$root"
sanitizers="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
FASTGINI_DEBUG=1 CFLAGS="$sanitizers -fno-omit-frame-pointer" LDFLAGS="$sanitizers" \
    python setup.py --quiet build --build-lib "$stage"
cp -r README.md pyproject.toml docs examples tests tools "$stage"
cd "$stage"

# Python itself is not instrumented, so the runtime is preloaded, with the C++ library whose
# exceptions it intercepts. Python frees little at exit: tests/test_memory.py looks for leaks.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=5 \
UBSAN_OPTIONS=print_stacktrace=1 \
PYTHONMALLOC=malloc PYTHONPATH=$stage \
    exec python "${command[@]}" "$@"
