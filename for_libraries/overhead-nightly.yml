# Measures each night's commits, fails if one made a call slower, and publishes the history.
# Before the first night:
# - Set the repository variable CUDA_OVERHEAD_SOURCE to where pip can install cuda-overhead from. If
#   that holds a token, make it a secret of that name: GitHub prints variables in its logs.
# - Under Settings, Pages, choose "GitHub Actions" as the source.
# - Give the runner a history with `cuda-overhead backfill HEAD~10..HEAD` in WORKSPACE/, and push
#   its results. A history belongs to one machine, so the runner must be your own.
name: Nightly call overhead

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions: {}

concurrency: nightly-overhead

jobs:
  nightly:
    runs-on: [self-hosted, linux] # and your label for a GPU
    timeout-minutes: 360
    permissions:
      contents: write
    outputs:
      site: ${{ steps.site.outcome }}
    defaults:
      run:
        shell: bash # with pipefail, so that a verdict is its step's status
        working-directory: WORKSPACE
    steps:
      - uses: actions/checkout@v7
        with:
          clean: false # keeps the builds in .asv/
          fetch-depth: 0
          submodules: recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # The runner's own Python would keep the cuda-overhead of an earlier night.
      - name: Install
        env:
          SOURCE: ${{ secrets.CUDA_OVERHEAD_SOURCE || vars.CUDA_OVERHEAD_SOURCE }}
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install --quiet "$SOURCE"
          echo "$RUNNER_TEMP/venv/bin" >>"$GITHUB_PATH"
      - name: Note the newest measured commit
        id: last
        run: |
          newest=$(cuda-overhead changes --format json | python -c 'import json, sys; print(json.load(sys.stdin)["newest"])')
          echo "SINCE=$newest" >>"$GITHUB_ENV"
      - name: Measure what is new
        run: asv run NEW
      # The later steps run after a failure too: what was measured is judged, kept and published.
      - name: Confirm, and fail on a slowdown
        if: ${{ !cancelled() && steps.last.outcome == 'success' }}
        run: cuda-overhead changes --since "$SINCE" --confirm --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
      # Someone may have pushed during the night.
      - name: Keep the results
        if: ${{ !cancelled() && steps.last.outcome == 'success' }}
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add results dependencies.txt
          git diff --cached --quiet || git commit --quiet -m "Add the night's results"
          git pull --quiet --rebase origin "$GITHUB_REF_NAME"
          git push --quiet origin "HEAD:$GITHUB_REF_NAME"
      - name: Publish
        id: publish
        if: ${{ !cancelled() && steps.last.outcome == 'success' }}
        run: asv publish
      - id: site
        if: ${{ !cancelled() && steps.publish.outcome == 'success' }}
        uses: actions/upload-pages-artifact@v5
        with:
          path: WORKSPACE/.asv/html

  # A push to gh-pages with the workflow's token would start no Pages build, so the site is deployed.
  deploy:
    needs: nightly
    if: ${{ !cancelled() && needs.nightly.outputs.site == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
