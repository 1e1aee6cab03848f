# Sourced by scripts/wheel, scripts/aarch64 and scripts/wine.
# Gives $work, a folder that is removed at exit. $work/source holds what git would commit, and nothing built.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
checks=$work/source/scripts/ports

die() {
    echo "$(basename "$0"): $*" >&2
    exit 2
}

need() {
    for program in "$@"; do
        command -v "$program" >/dev/null || die "$program is not on PATH; see docs/install.md"
    done
}

need git "$python"
mkdir "$work/source"
git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --files-from - --ignore-failed-read -c | tar -C "$work/source" -x
"$python" -m venv "$work/tools"
tools=$work/tools/bin
export PIP_DISABLE_PIP_VERSION_CHECK=1
