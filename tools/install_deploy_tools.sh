#!/usr/bin/env bash
# Installs whichever of prometheus, promtool, helm and docker-compose is missing, for the tests of deploy/.
# They go in a cache folder that the tests search. It needs apt (Debian or Ubuntu) and micromamba.
set -euo pipefail

tools="${XDG_CACHE_HOME:-$HOME/.cache}/modstream/deploy-tools"
mkdir -p "$tools/bin"
PATH="$PATH:$tools/bin"

have() { command -v "$1" >/dev/null; }

need() {
    have "$1" && return
    echo "$1 is needed to install $2. Install it, or put $2 on PATH yourself." >&2
    exit 1
}

install_prometheus() {
    need apt-get "prometheus and promtool"
    local scratch
    scratch=$(mktemp -d)
    chmod 777 "$scratch" # apt downloads as an unprivileged user
    if ! apt-cache show prometheus >/dev/null 2>&1; then apt-get update -qq; fi
    # Unpacked, not installed: the package would also start a server that listens on every interface.
    local packages=(prometheus)
    if apt-cache show promtool 2>/dev/null | grep -q '^Package:'; then packages+=(promtool); fi
    (cd "$scratch" && { apt-get download -qq "${packages[@]}" || { apt-get update -qq && apt-get download -qq "${packages[@]}"; }; })
    for package in "$scratch"/*.deb; do dpkg-deb --extract "$package" "$scratch/unpacked"; done
    install "$scratch"/unpacked/usr/bin/{prometheus,promtool} "$tools/bin/"
    rm -rf "$scratch"
}

install_from_conda_forge() { # package, then the program that it holds
    need micromamba "$2"
    micromamba create --quiet --yes --prefix "$tools/$2" --override-channels --channel conda-forge "$1"
    ln -sf "$(find -L "$tools/$2" -type f -name "$2" -perm -u+x -print -quit)" "$tools/bin/$2"
}

have prometheus && have promtool || install_prometheus
have helm || install_from_conda_forge kubernetes-helm=4.2 helm
have docker-compose || install_from_conda_forge docker-compose=5.5 docker-compose

for program in prometheus promtool helm docker-compose; do command -v "$program"; done
