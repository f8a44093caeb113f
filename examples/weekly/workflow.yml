# Copy this to .github/workflows/ in a repository that holds buildsift's source.
name: Weekly CI report
on:
  schedule:
    # Twice a week, since GitHub drops a cache after seven days unused.
    - cron: "17 5 * * 1,4"
  workflow_dispatch:
permissions:
  actions: write
  contents: write
concurrency: weekly-report
jobs:
  report:
    runs-on: ubuntu-latest
    steps:
      # GitHub disables a schedule after 60 days without activity, and enabling it starts them anew.
      - run: gh api --method PUT "repos/$GITHUB_REPOSITORY/actions/workflows/$(basename "${GITHUB_WORKFLOW_REF%@*}")/enable"
        env:
          GH_TOKEN: ${{ github.token }}
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: cargo install --locked --path .
      # The cache only spares the lists' server. Without it, the mail is downloaded again.
      - uses: actions/cache/restore@v6
        with:
          path: weekly/archives/*-commits
          key: mail-${{ github.run_id }}
          restore-keys: mail-
      - id: restore
        run: mkdir -p weekly && cd weekly && ../examples/weekly/keep.sh restore
        env:
          GH_TOKEN: ${{ github.token }}
      - run: cd weekly && ../examples/weekly/weekly.sh 2025-01-01
      - if: ${{ !cancelled() && steps.restore.outcome == 'success' }}
        run: cd weekly && ../examples/weekly/keep.sh save
        env:
          GH_TOKEN: ${{ github.token }}
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@v6
        with:
          path: weekly/archives/*-commits
          key: mail-${{ github.run_id }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report
          path: |
            weekly/report.html
            weekly/digest.md
