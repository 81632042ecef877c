name: test
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
          cache-dependency-path: envs/pinned.txt
      - run: sudo make latex
      - run: make test
        env:
          CSI_REQUIRE_LATEX: 1
          PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu  # the CUDA build takes gigabytes
      - run: make browser  # the runner has its own Chrome and Firefox
      - run: .venv/bin/pytest -m slow tests/report tests/library/review
        env:
          CSI_REQUIRE_BROWSER: 1
