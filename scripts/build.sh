# Builds the npm package into npm/dist, the Python package into build/python and the command into build/bin.

# `dev` builds quickly, for tests. `release` is what users get.
profile=dev

profile_folder() { [[ $profile == dev ]] && echo debug || echo "$profile"; }

build() {
  local parts=("$@") part
  [[ $# -gt 0 ]] || parts=(npm python command)
  need_rust
  for part in "${parts[@]}"; do
    [[ $part =~ ^(npm|python|command|dashboard|component|uniffi)$ ]] ||
      fail "there is no part $part; try npm python command component uniffi"
    say "Building $part ($profile)"
    "build_$part"
  done
}

build_npm() {
  need_node
  cargo build --quiet --locked --package sortroom-bindgen
  build_wasm node wasm --features node
  build_wasm browser wasm-small
  node npm/shrink/index.mjs npm/src/generated/browser/core_bg.wasm
  rm -rf npm/dist
  tsc --project npm
  node npm/build.mjs
}

# build_wasm PLATFORM PROFILE [CARGO-OPTION]…
build_wasm() {
  wasm_cargo build --quiet --locked --profile "$2" --package sortroom-wasm "${@:3}"
  "$CARGO_TARGET_DIR/debug/sortroom-bindgen" \
    "$CARGO_TARGET_DIR/wasm32-unknown-unknown/$2/sortroom_wasm.wasm" "npm/src/generated/$1"
}

build_python() {
  need_python
  build_dashboard
  rm -rf build/wheels build/python
  quietly maturin build --locked --profile "$profile" --features dashboard --out build/wheels
  PIP_ROOT_USER_ACTION=ignore pip install --quiet --disable-pip-version-check --no-deps --target build/python build/wheels/*.whl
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

build_component() {
  need_node
  wasm_cargo build --quiet --locked --profile wasm-small --package sortroom-component
  mkdir -p build
  node bindings/component/wrap.mjs "$CARGO_TARGET_DIR/wasm32-unknown-unknown/wasm-small/sortroom_component.wasm" \
    build/sortroom.component.wasm
}

# The library, and the Kotlin and Swift that call it.
build_uniffi() {
  cargo build --quiet --locked --profile "$profile" --package sortroom-uniffi
  cargo build --quiet --locked --package sortroom-uniffi-bindgen
  local library=libsortroom_uniffi.so language
  [[ $OSTYPE != darwin* ]] || library=libsortroom_uniffi.dylib
  rm -rf build/uniffi
  mkdir -p build/uniffi
  cp "$CARGO_TARGET_DIR/$(profile_folder)/$library" build/uniffi/
  for language in kotlin swift; do
    quietly "$CARGO_TARGET_DIR/debug/sortroom-uniffi-bindgen" generate "build/uniffi/$library" \
      --language $language --no-format --out-dir build/uniffi/$language
  done
}

build_dist() {
  profile=release
  build npm python command component
  write_dist
}

# Packs what was last built.
write_dist() {
  rm -rf dist build/library build/command
  mkdir -p dist/command dist/source
  cp build/wheels/*.whl build/bin/sortroom build/sortroom.component.wasm dist/
  node npm/library-package.mjs build/library
  npm pack ./build/library --loglevel error --pack-destination dist >/dev/null
  node npm/command-package.mjs build/bin/sortroom build/command
  npm pack ./build/command --loglevel error --pack-destination dist/command >/dev/null
  quietly maturin sdist --out dist/source
  find dist -type f | sort
}

# write_types FOLDER: writes the generated types under FOLDER, laid out as in the checkout.
write_types() {
  need_rust
  mkdir -p "$1/npm/src" "$1/python/sortroom"
  cargo build --quiet --locked --package sortroom-typegen
  "$CARGO_TARGET_DIR/debug/sortroom-typegen" typescript >"$1/npm/src/wire.ts"
  "$CARGO_TARGET_DIR/debug/sortroom-typegen" python >"$1/python/sortroom/wire.py"
}
