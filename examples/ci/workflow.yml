# Copy this to .github/workflows/. It expects wqekit among the devDependencies of the repository's package.json.
name: RDMA tests
on: [push, pull_request]

permissions:
  contents: read
  security-events: write

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: sudo apt-get update && sudo apt-get install -y libibverbs-dev ibverbs-providers
      - run: npm ci && echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - run: cmake -B build && cmake --build build
      - run: ctest --test-dir build --output-on-failure
      # Code scanning takes one run for each tool, so the tests' results are joined.
      - if: ${{ !cancelled() }}
        run: jq -s '.[0].runs[0].results = [.[].runs[0].results[]] | .[0]' build/*.sarif > wqekit.sarif
      - if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: wqekit.sarif
