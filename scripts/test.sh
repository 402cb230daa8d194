# The test suites and the benchmarks. A suite run by name uses whatever was last built.

quick_suites=(lint rust node python)
system_suites=(postgres crash browser a2a integrations packaging)

run_tests() {
  local suites=("${quick_suites[@]}") suite
  case ${1:-} in
    '') ;;
    --all) suites+=("${system_suites[@]}") ;;
    *)
      declare -F "suite_$1" >/dev/null || fail "there is no suite $1; try ${quick_suites[*]} ${system_suites[*]}"
      need_rust
      "suite_$1" "${@:2}"
      return
      ;;
  esac
  build
  for suite in "${suites[@]}"; do
    say "Suite: $suite"
    "suite_$suite"
  done
  say 'All suites passed'
}

# node_tests FOLDER [FILE]…: the given test files, else all in the folder.
node_tests() {
  local files=("${@:2}")
  [[ $# -gt 1 ]] || files=("$1"/*.test.mjs)
  node --test --test-reporter spec --test-timeout 900000 "${files[@]}"
}

suite_lint() {
  need_node
  need_python
  build_dashboard
  cargo fmt --all --check
  cargo fmt --manifest-path tests/fuzz/Cargo.toml --check
  cargo clippy --quiet --locked --workspace --all-targets --all-features -- --deny warnings
  wasm_cargo clippy --quiet --locked --profile wasm-small --package sortroom-component -- --deny warnings
  biome ci --error-on-warnings
  tsc --project npm
  tsc --project dashboard
  tsc --project examples
  ruff format --check --quiet
  ruff check --quiet
  mypy
  write_types build/types
  local file
  for file in npm/src/wire.ts python/sortroom/wire.py; do
    diff "$file" "build/types/$file" || fail "$file has drifted from the Rust types: run ./dev types"
  done
}

suite_rust() {
  cargo test --quiet --locked --workspace --exclude sortroom-python --exclude sortroom-wasm --exclude sortroom-bindgen \
    --exclude 'sortroom-uniffi*' "$@"
}

suite_node() {
  node_tests tests/node "$@"
  # The client takes the socket where it can, so what it does on plain POST needs a run of its own.
  [[ $# -gt 0 ]] || SORTROOM_SOCKET=0 node_tests tests/node tests/node/{mail,handoff,runs,delegation,mailbox-office}.test.mjs
}

suite_python() { pytest --quiet "${@:-tests/python}"; }

# The conformance and end-to-end suites again on PostgreSQL, and what only it can show.
suite_postgres() {
  need_postgres
  if [[ $# == 0 ]]; then
    node tests/postgres/run.mjs ./dev test rust --test conformance
    node tests/postgres/run.mjs ./dev test node
  fi
  need_program openssl openssl
  PATH=$PATH:/usr/sbin
  need_program pgbouncer pgbouncer
  node_tests tests/postgres "$@"
}

suite_crash() {
  need_postgres
  need_program strace strace
  need_program openssl openssl
  need_program sqlite3 sqlite3
  need_program prlimit util-linux
  need_program faketime faketime
  need_program nginx nginx-light
  need_program systemd-analyze systemd
  [[ $# -gt 0 ]] || check_fuzzers
  node_tests tests/crash "$@"
}

# No suite runs them and they are outside the workspace, so nothing else would notice if they stopped compiling.
check_fuzzers() {
  need_program c++ g++
  cp Cargo.lock tests/fuzz/
  cargo clippy --quiet --manifest-path tests/fuzz/Cargo.toml -- --deny warnings
}

suite_browser() {
  [[ -n ${CHROMIUM:-} ]] || need_program chromium chromium
  node_tests tests/browser "$@"
}

suite_a2a() {
  need_postgres
  need_a2a_sdks
  node_tests tests/a2a "$@"
}

# The official SDKs, in both versions of the protocol.
need_a2a_sdks() {
  need_node
  pip_install a2a-1.0 tests/a2a/requirements-1.0.txt
  pip_install a2a-0.3 tests/a2a/requirements-0.3.txt
}

# The component in two runtimes, and the manual's recipes in their frameworks.
suite_integrations() {
  need_python
  pip_install frameworks tests/integrations/requirements.txt
  build component
  node_tests tests/integrations "$@"
  [[ $# -gt 0 ]] || pytest --quiet tests/integrations
}

# The real coding agents get loopback and no other network, and whatever they leave running ends with their test file.
suite_agents() {
  need_coding_agents
  local files=("$@") file
  [[ $# -gt 0 ]] || files=(tests/agents/*.test.mjs)
  for file in "${files[@]}"; do
    "${isolated[@]}" sh -c 'ip link set lo up && "$@"; exit' - node --test --test-reporter spec "$file"
  done
}

suite_packaging() {
  need_runtimes
  build_dist
  profile=dev
  build uniffi
  # Some of these tests build a copy of the checkout in the same target folder.
  rm "$CARGO_TARGET_DIR/checkout"
  node_tests tests/packaging "$@"
}

# Everything that the packages are tried in.
need_runtimes() {
  [[ -n ${CHROMIUM:-} ]] || need_program chromium chromium
  need_program git git
  [[ -n ${JNA_JAR:-} || -f /usr/share/java/jna.jar ]] || debian_install "JNA's jar" libjna-java
  local wanted
  for wanted in node-oldest:nodejs=20.20.2 node-newest:nodejs=26.10.0 deno:deno=2.8.0 bun:bun=1.3.11 \
    python-oldest:python=3.10 python-newest:python=3.15 kotlin:kotlin=2.3.20 actionlint:actionlint=1.7.12; do
    conda_install "${wanted%%:*}" "${wanted#*:}" || fail "${wanted#*:} is needed from conda-forge: install micromamba"
  done
}

format_all() {
  need_node
  need_python
  cargo fmt --all
  cargo fmt --manifest-path tests/fuzz/Cargo.toml
  biome check --write
  ruff check --silent --fix --exit-zero
  ruff format --quiet
}

run_benchmarks() {
  profile=release
  build
  has redis-server || conda_install redis redis-server=8.8.0 || need_program redis-server redis-server
  need_postgres
  need_a2a_sdks
  PATH=$PATH:$cache/redis/bin node tests/bench/run.mjs "$@"
}
