#!/bin/sh
# Rebuilds and scores one built-in tagger: training/rebuild.sh LANGUAGE DATA [CACHE]
#
# Needs Python 3.14, cargo, git and micromamba; Dutch also needs OpenTaal's dictionary (Debian's
# hunspell-nl, or set NL_DIC). CACHE keeps the downloads and the teacher's labels.
# Set PYTHON to use an environment that already has cptm-rs and requirements.txt installed.
set -eu
usage="usage: training/rebuild.sh LANGUAGE DATA [CACHE]"
scripts=$(cd "$(dirname "$0")" && pwd)
language=${1:?$usage}
data=${2:?$usage}
cache=${3:-$scripts/../target/training}

if [ -z "${PYTHON:-}" ]; then
    PYTHON=$cache/venv/bin/python
    [ -x "$PYTHON" ] || python3.14 -m venv "$cache/venv"
    "$PYTHON" -m pip install --quiet -r "$scripts/requirements.txt" --editable "$scripts/.."
fi

# These conda-forge packages hold only data. NLTK rejects hard links and group-writable files.
install_data() {
    prefix=$cache/$1
    action=install
    [ -d "$prefix" ] || action=create
    ls "$prefix/conda-meta/${2%=*}"-*.json >/dev/null 2>&1 && return
    micromamba "$action" --yes --quiet --no-deps --always-copy -p "$prefix" -c conda-forge "$2"
    chmod -R go-w "$prefix"
}
install_data nltk nltk_data
pipelines=$("$PYTHON" "$scripts/workspace.py" "$language" "$data" "$cache")
for pipeline in $pipelines; do
    install_data pipelines "spacy-model-$pipeline=3.8"
done

export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$cache/pipelines" NLTK_DATA="$cache/nltk/lib/nltk_data"
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
for step in label build evaluate; do
    "$PYTHON" "$scripts/$step.py" "$language" "$data" "$cache"
done
