# Copy to .github/workflows/. It expects nightly.toml at the top of the repository,
# and a runner of your own with a GPU, llamaqual on PATH and your build's tools.
name: Qualify llama.cpp

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Two runs on one GPU would spoil each other's timings.
concurrency: llamaqual

jobs:
  qualify:
    runs-on: [self-hosted, linux]
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Name tonight's run
        # The runs lie outside the workspace, which each checkout cleans.
        run: |
          {
            echo "RUNS=$HOME/llamaqual-nights"
            echo "RUN=$HOME/llamaqual-nights/$(date -u +%F)-$GITHUB_RUN_NUMBER.$GITHUB_RUN_ATTEMPT"
            echo "TONIGHT=$GITHUB_WORKSPACE/llama.cpp/build"
          } >>"$GITHUB_ENV"

      - name: Build llama.cpp
        run: |
          git clone --depth 1 https://github.com/ggml-org/llama.cpp
          cmake -S llama.cpp -B "$TONIGHT" -DGGML_CUDA=ON
          cmake --build "$TONIGHT" --parallel "$(nproc)" --target llama-server llama-quantize

      - name: Qualify
        env:
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
        run: llamaqual run nightly.toml --out "$RUN"

      - name: Report
        if: ${{ !cancelled() }}
        run: |
          mkdir -p reports
          llamaqual report "$RUN" --format md >>"$GITHUB_STEP_SUMMARY"
          llamaqual report "$RUN" --format junit >reports/junit.xml
          llamaqual report "$RUN" --format html >reports/tonight.html
          llamaqual history "$RUNS" --format html >reports/history.html

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: llamaqual-reports
          path: reports
