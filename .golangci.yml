version: "2"
linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usetesting
  exclusions:
    presets:
      - std-error-handling
    rules:
      # avo's instructions are meant to be written as in assembly.
      - path: asmgen/
        text: dot.imports
formatters:
  enable:
    - gofmt
