version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      # The JSON library has this option, and staticcheck does not know it.
      - {linters: [staticcheck], text: "unknown `embed` tag option"}
formatters:
  enable: [gofmt]
