name: ci

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      # .ci/run installs Debian 12's packages. This image adds Python, git, make and gcc.
      image: python:3.11-bookworm
      # The tests make namespaces and mount small disks, and expect orphans to be reaped.
      options: --privileged --init
    steps:
      - uses: actions/checkout@v4
        with:
          # The version comes from the tags, and the installs clone this checkout.
          fetch-depth: 0
          persist-credentials: false
      - name: Let git read a checkout that another user owns
        run: git config --system --add safe.directory '*'
      - uses: actions/setup-go@v5
        with:
          go-version: 1.26.x
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
          generate-run-shell: false
      - run: .ci/run
      - name: Keep the files of a release
        if: startsWith(github.ref, 'refs/tags/')
        uses: actions/upload-artifact@v4
        with:
          name: dist
          path: build/dist
          if-no-files-found: error
