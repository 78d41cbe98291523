name: Self-tests in 3D Slicer

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  application:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Install what Slicer needs
        run: |
          sudo apt-get update
          sudo apt-get install -y xvfb libglu1-mesa libpulse-mainloop-glib0 libnss3 libasound2t64 qt5dxcb-plugin libsm6
      - name: Download the stable release
        run: |
          mkdir "$RUNNER_TEMP/slicer"
          curl --fail --location "https://download.slicer.org/download?os=linux&stability=release" |
            tar --extract --gzip --strip-components=1 --directory "$RUNNER_TEMP/slicer"
      - name: Run both self-tests
        run: xvfb-run --auto-servernum make test-slicer SLICER="$RUNNER_TEMP/slicer/Slicer"
