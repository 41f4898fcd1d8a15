version: "2"

run:
  tests: true
  build-tags: [system, shippers, picture]

linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gocritic
    - misspell
    - revive
    - unconvert
    - unparam
  exclusions:
    generated: strict
    presets:
      - std-error-handling # Close, os.Remove and printing

formatters:
  enable: [gofmt]
  exclusions:
    generated: strict

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
