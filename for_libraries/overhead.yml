# Fails a pull request that makes a call of this library slower. It needs no GPU, unless the library
# needs the CUDA runtime: then set `runs-on` to a runner that has one.
name: Call overhead

# Edit this to where pip can install cuda-overhead from, with no login. It stands in this file
# because a pull request from a fork gets neither variables nor secrets.
env:
  CUDA_OVERHEAD_SOURCE: git+https://HOST/OWNER/cuda-overhead@COMMIT

# A pull request can read only its own caches and those of its base, so that branch fills one.
on:
  pull_request:
  push:
    branches: ["DEFAULT_BRANCH"]

concurrency:
  group: overhead-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  overhead:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    env:
      CUDA_OVERHEAD_CACHE_GB: "3"
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # versions come from the tags
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: sudo apt-get update && sudo apt-get install -y ccache valgrind
      - name: Install
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --quiet "$CUDA_OVERHEAD_SOURCE"
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
      - id: builds
        uses: actions/cache/restore@v5
        with:
          path: |
            WORKSPACE/.asv/cache/checkout
            WORKSPACE/.asv/cache/work
          key: overhead-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: overhead-
      - name: Build
        if: github.event_name == 'push'
        working-directory: WORKSPACE
        run: asv run 'HEAD^!' --quick
      # HEAD is the pull request merged into its base, so its first parent is that base. The checkout
      # has no branch, and the config names one.
      - name: Compare
        if: github.event_name == 'pull_request'
        working-directory: WORKSPACE
        shell: bash # with pipefail, so that the verdict is the step's status
        run: |
          git branch --force DEFAULT_BRANCH HEAD^
          cuda-overhead compare HEAD^ HEAD --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
      # actions/cache alone saves only when the job passes, and "slower" fails it.
      - if: always() && steps.builds.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: |
            WORKSPACE/.asv/cache/checkout
            WORKSPACE/.asv/cache/work
          key: ${{ steps.builds.outputs.cache-primary-key }}
