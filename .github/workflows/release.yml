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
          # An old Ubuntu, since a binary needs the glibc that it was built with.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      NAME: dunnage-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo install --locked --no-track --path crates/dunnage --root "$NAME"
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
          maturin build --release --locked --out ../../dist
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
