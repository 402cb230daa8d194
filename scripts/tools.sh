# Finds or installs the tools. Each `need_…` is quick when there is nothing to do.

root=$PWD
cache=${SORTROOM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/sortroom}
export SORTROOM_CACHE=$cache
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
venv_bin=$cache/venv/bin
[[ $OSTYPE != msys* && $OSTYPE != cygwin* ]] || venv_bin=$cache/venv/Scripts
# The built packages and command come first, so that tests and examples use them.
export PATH=$root/build/bin:$root/node_modules/.bin:$venv_bin:$PATH
export PYTHONPATH=$root/build/python
export PYO3_PYTHON=$venv_bin/python
# A server that starts and stops is no news in a test.
export SORTROOM_LOG=${SORTROOM_LOG:-warn}

say() { printf '==> %s\n' "$*" >&2; }
fail() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}
has() { command -v "$1" >/dev/null; }

need_rust() {
  has cargo || fail 'Rust is needed: install it from https://rustup.rs'
  # Cargo judges freshness by file times alone, so it could take another checkout's build for this one's.
  local stamp=$CARGO_TARGET_DIR/checkout
  if [[ $(cat "$stamp" 2>/dev/null) != "$root" ]]; then
    mkdir -p "$CARGO_TARGET_DIR"
    find "$CARGO_TARGET_DIR" -maxdepth 5 -path '*/.fingerprint/sortroom*' -prune -exec rm -rf {} +
    echo "$root" >"$stamp"
  fi
}

# conda_install NAME PACKAGE…: installs conda-forge packages into the cache, under NAME.
conda_install() {
  local prefix=$cache/$1
  shift
  [[ $(cat "$prefix/.packages" 2>/dev/null) != "$*" ]] || return 0
  has micromamba || return 1
  say "Installing $* from conda-forge"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 &&
    echo "$*" >"$prefix/.packages"
}

# need_program PROGRAM DEBIAN-PACKAGE
need_program() { has "$1" || debian_install "$@"; }

# debian_install WHAT DEBIAN-PACKAGE: system software is installed only where we are root on Debian.
debian_install() {
  [[ $EUID == 0 ]] && has apt-get || fail "$1 is needed: install it (the Debian package is $2)"
  say "Installing $2"
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$2" >&2
}

# Debian keeps the server's programs off the PATH. As root it must be Debian's: tests run it as nobody, who cannot
# read root's cache.
need_postgres() {
  PATH=$(printf '%s:' /usr/lib/postgresql/*/bin)$PATH:$cache/postgres/bin
  if ! has initdb && [[ $EUID != 0 ]]; then conda_install postgres postgresql=15 || true; fi
  has initdb || need_program initdb postgresql
  PATH=$(printf '%s:' /usr/lib/postgresql/*/bin)$PATH
}

# Runs cargo from a toolchain that has the WebAssembly target.
wasm_cargo() {
  local target=wasm32-unknown-unknown version=1.96.0 prefix=$cache/rust-wasm
  if [[ -d $(rustc --print target-libdir --target $target) ]]; then
    cargo "$1" --target $target "${@:2}"
  elif [[ ! -f $prefix/.packages ]] && has rustup && rustup target add $target >/dev/null 2>&1; then
    cargo "$1" --target $target "${@:2}"
  elif conda_install rust-wasm rust=$version rust-std-$target=$version; then
    PATH=$prefix/bin:$PATH cargo "$1" --target $target "${@:2}"
  else
    fail "Rust's $target target is needed: run \`rustup target add $target\`, or install micromamba"
  fi
}

need_node() { npm_install . 'the Node tools'; }

# npm_install FOLDER WHAT
npm_install() {
  has npm || fail 'Node.js 20.19 or later is needed: install it from https://nodejs.org'
  ! cmp -s "$1/package-lock.json" "$1/node_modules/.installed" || return 0
  say "Installing $2"
  (cd "$1" && quietly npm ci --ignore-scripts --no-audit --no-fund --loglevel error >&2)
  cp "$1/package-lock.json" "$1/node_modules/.installed"
}

# Runs a command with a network and a list of processes of its own.
isolated=(unshare --map-root-user --net --pid --fork --mount-proc --kill-child)

need_coding_agents() {
  PATH=$PATH:/usr/sbin
  need_program unshare util-linux
  need_program ip iproute2
  need_program ps procps
  need_program tmux tmux
  need_program git git
  "${isolated[@]}" true || fail "the coding agents run only in Linux namespaces, which this user may not make"
  npm_install tests/agents 'the coding agents, which take 1.2 GB'
}

need_python() { pip_install venv scripts/requirements.txt; }

# pip_install NAME REQUIREMENTS: installs into a virtual environment in the cache, under NAME.
pip_install() {
  local venv=$cache/$1 stamp
  local pip=$venv/${venv_bin##*/}/pip
  stamp=$venv/.installed-$(cksum <"$2" | cut -d' ' -f1)
  [[ ! -f $stamp ]] || return 0
  has python3 || fail 'Python 3.10 or later is needed'
  say "Installing $2"
  [[ -x $pip ]] || python3 -m venv "$venv"
  "$pip" install --quiet --disable-pip-version-check --requirement "$2" >&2
  touch "$stamp"
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$* failed:"$'\n'"$output"
}
