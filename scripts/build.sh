# Builds the npm package into npm/dist, the Python package into build/python and the command into build/bin.

# `dev` builds quickly, for tests. `release` is what users get.
profile=dev

profile_folder() { [[ $profile == dev ]] && echo debug || echo "$profile"; }

build() {
  local parts=("$@") part
  [[ $# -gt 0 ]] || parts=(npm python command)
  need_rust
  for part in "${parts[@]}"; do
    say "Building $part ($profile)"
    "build_$part"
  done
}

build_npm() {
  need_node
  cargo build --quiet --locked --package sortroom-bindgen
  local platform features
  for platform in node browser; do
    [[ $platform == node ]] && features=node || features=
    wasm_cargo build --quiet --locked --profile wasm --package sortroom-wasm --features "$features"
    "$CARGO_TARGET_DIR/debug/sortroom-bindgen" \
      "$CARGO_TARGET_DIR/wasm32-unknown-unknown/wasm/sortroom_wasm.wasm" "npm/src/generated/$platform"
  done
  rm -rf npm/dist
  node npm/build.mjs
  tsc --project npm
}

build_python() {
  need_python
  rm -rf build/wheels build/python
  quietly maturin build --locked --profile "$profile" --out build/wheels
  pip install --quiet --disable-pip-version-check --root-user-action ignore --no-deps --target build/python build/wheels/*.whl
}

build_dashboard() {
  need_node
  [[ -f npm/dist/browser.js ]] || build_npm
  vite build dashboard --logLevel warn
  # Cargo would compile the command again for files that are newer but the same.
  diff -rq build/dashboard dashboard/dist >/dev/null 2>&1 || { rm -rf dashboard/dist && cp -r build/dashboard dashboard/dist; }
}

build_command() {
  build_dashboard
  cargo build --quiet --locked --profile "$profile" --package sortroom-cli --features dashboard
  mkdir -p build/bin
  rm -f build/bin/sortroom
  cp "$CARGO_TARGET_DIR/$(profile_folder)/sortroom" build/bin/
}

build_dist() {
  profile=release
  build
  rm -rf dist
  mkdir dist
  npm pack --ignore-scripts --loglevel error --pack-destination dist >/dev/null
  cp build/wheels/*.whl build/bin/sortroom dist/
  ls dist/*
}

# write_types FOLDER: writes the generated types under FOLDER, laid out as in the checkout.
write_types() {
  need_rust
  mkdir -p "$1/npm/src" "$1/python/sortroom"
  cargo build --quiet --locked --package sortroom-typegen
  "$CARGO_TARGET_DIR/debug/sortroom-typegen" typescript >"$1/npm/src/wire.ts"
  "$CARGO_TARGET_DIR/debug/sortroom-typegen" python >"$1/python/sortroom/wire.py"
}
