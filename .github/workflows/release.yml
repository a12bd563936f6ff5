# On a tag: builds the wheels and the sdist, tests each, and publishes them. pyproject.toml has the wheels' settings.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        python: [cp310, cp311, cp312, cp313, cp314, cp314t, cp315]
        platform:
          - { os: ubuntu-24.04, tag: manylinux_x86_64 }
          - { os: ubuntu-24.04, tag: musllinux_x86_64 }
          - { os: ubuntu-24.04-arm, tag: manylinux_aarch64 }
          - { os: ubuntu-24.04-arm, tag: musllinux_aarch64 }
          - { os: macos-15, tag: macosx_arm64 }
          - { os: macos-15-intel, tag: macosx_x86_64 }
          - { os: windows-2025, tag: win_amd64 }
    runs-on: ${{ matrix.platform.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - run: pipx run 'cibuildwheel==4.*' --output-dir dist --only ${{ matrix.python }}-${{ matrix.platform.tag }}
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.python }}-${{ matrix.platform.tag }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
      - run: pipx run maturin sdist --out dist
      - run: python -m pip install dist/*.tar.gz pytest pytest-asyncio pytest-timeout
      - run: python -m pytest -q tests/test_transcripts.py tests/lua/test_hazards.py
      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/redlet-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    # PyPI must list this workflow and environment as the project's trusted publisher.
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
