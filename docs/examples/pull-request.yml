# For a cuda-python repo, as .github/workflows/overhead.yml. It has not been run on GitHub.
# The actions are for Node 24, so a runner of your own must be version 2.327.1 or later.
name: Call overhead

# Edit this to where pip can install cuda-overhead from, with no login. It stands in this file
# because a pull request from a fork gets neither variables nor secrets.
env:
  CUDA_OVERHEAD_SOURCE: git+https://HOST/OWNER/cuda-overhead@COMMIT

# A pull request can read only its own caches and those of its base. So main builds each of its
# commits, and every pull request starts from that.
on:
  pull_request:
  push:
    branches: [main]

# A new push to a pull request cancels its last run. Each push to main is built.
concurrency:
  group: overhead-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

permissions:
  contents: read

jobs:
  overhead:
    strategy:
      fail-fast: false
      matrix:
        include:
          # Make this check required. It times calls as well as counting their work, because
          # counts alone miss a cache miss or a slower instruction.
          - name: no-gpu
            runner: '["ubuntu-latest"]'
            driver: "null"
            flags: ""
          # Pull requests run their own code here, so require approval for outside contributors.
          - name: gpu
            runner: '["self-hosted", "linux", "gpu"]'
            driver: gpu
            flags: ""
    name: ${{ matrix.name }}
    runs-on: ${{ fromJSON(matrix.runner) }}
    timeout-minutes: 120
    env:
      CUDA_OVERHEAD_DRIVER: ${{ matrix.driver }}
      CUDA_OVERHEAD_REPO: ${{ github.workspace }}/cuda-python
      CUDA_OVERHEAD_CACHE_GB: "3"
    steps:
      - uses: actions/checkout@v7
        with:
          path: cuda-python
          fetch-depth: 0 # versions come from the tags
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # Install ccache and Valgrind on the GPU runner too.
      - if: matrix.name == 'no-gpu'
        run: sudo apt-get update && sudo apt-get install -y ccache valgrind
      # The Python of a runner of your own would keep the cuda-overhead of an earlier job.
      - name: Install
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --quiet "$CUDA_OVERHEAD_SOURCE"
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
      - name: Make a workspace
        run: |
          rm -rf overhead
          cuda-overhead init overhead
      - id: builds
        uses: actions/cache/restore@v5
        with:
          path: |
            overhead/.asv/cache/checkout
            overhead/.asv/cache/work
          key: overhead-${{ matrix.name }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: overhead-${{ matrix.name }}-
      - name: Build
        if: github.event_name == 'push'
        working-directory: overhead
        run: asv run 'HEAD^!' --quick -b event.Query.time_bindings
      # HEAD is the pull request merged into its base, so its first parent is that base.
      - name: Compare
        if: github.event_name == 'pull_request'
        working-directory: overhead
        shell: bash # with pipefail, so that the verdict is the step's status
        run: cuda-overhead compare HEAD^ HEAD ${{ matrix.flags }} --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
      # actions/cache alone saves only when the job passes, and "slower" fails it.
      - if: always() && steps.builds.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: |
            overhead/.asv/cache/checkout
            overhead/.asv/cache/work
          key: ${{ steps.builds.outputs.cache-primary-key }}
