# A tag such as v1.2.3 drafts a release with these files. A run by hand only builds them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # The Windows runners have no assembler for aws-lc.
  AWS_LC_SYS_PREBUILT_NASM: "1"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A static binary runs on every distribution, and in the Alpine images of Terraform and Atlantis.
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      NAME: dunnage-${{ matrix.target }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET" && rustup default 1.95
      - name: Compile the C dependencies against musl
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"
          # GCC's outlined atomics need a symbol that only glibc has.
          echo "CFLAGS_aarch64_unknown_linux_musl=-mno-outline-atomics" >> "$GITHUB_ENV"
      - run: cargo install --locked --no-track --path crates/dunnage --target "$TARGET" --root "$NAME"
      - name: Check that the binary is static
        if: runner.os == 'Linux'
        run: file "$NAME/bin/dunnage" | grep -E 'static(-pie|ally) linked'
      - name: Try the binary
        run: |
          echo '{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}' | "$NAME/bin/dunnage" check -
          if [ "$GITHUB_REF_TYPE" = tag ]; then
            test "$("$NAME/bin/dunnage" --version)" = "dunnage ${GITHUB_REF_NAME#v}"
          fi
      - name: Pack it with its manual
        run: |
          "$NAME/bin/dunnage" man --dir "$NAME/share/man/man1"
          cp -R LICENSE docs "$NAME"
          mkdir dist
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "dist/$NAME.zip" "$NAME"
          else
            tar -czf "dist/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Build the wheel for Pulumi, and try it
        working-directory: sdk/python
        run: |
          python -m pip install "maturin>=1.16,<2"
          # The static binary suits both kinds of Linux wheel.
          tags=()
          if [ "$RUNNER_OS" = Linux ]; then
            tags=(--compatibility manylinux2014 musllinux_1_2)
          fi
          maturin build --release --locked --target "$TARGET" --out ../../dist "${tags[@]}"
          python -m pip install ../../dist/*.whl
          python -c "import pulumi_dunnage"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum -- *dunnage* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
