version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    forbidigo:
      forbid:
        - pattern: ^log\.(Fatal|Panic).*$
          msg: a launcher has to clean up; return the error
        - pattern: ^fmt\.Print.*$
          msg: standard output belongs to the jailed command; name the writer
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
