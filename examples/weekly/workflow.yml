# Copy this to .github/workflows/ in a repository that holds buildsift's source.
name: Weekly CI report
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
concurrency: weekly-report
jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --path .
      # GitHub drops a cache after seven days unused. The run then fetches everything again.
      - uses: actions/cache/restore@v4
        with:
          path: weekly
          key: weekly-${{ github.run_id }}
          restore-keys: weekly-
      - run: mkdir -p weekly && cd weekly && ../examples/weekly/weekly.sh 2025-01-01
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: weekly
          key: weekly-${{ github.run_id }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            weekly/report.html
            weekly/digest.md
