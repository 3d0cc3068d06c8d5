# Copy to .github/workflows/kong.yaml. Flags that the controller shares go in .kongrant.yaml.
name: Kong
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          # Hidden, so that it is not read as a part of ".".
          path: .base
      - uses: actions/setup-go@v5
        with: {go-version: stable, cache: false}
      # Pin this to the controller's version.
      - run: go install github.com/kongrant/kongrant/cmd/kongrant@latest
      - name: Check every environment
        run: kongrant check -f . -o github
      - name: Show the change in effect
        if: ${{ !cancelled() }}
        run: kongrant diff --from .base --to . --fail-on=protection-lost,outage -o markdown >> "$GITHUB_STEP_SUMMARY"
