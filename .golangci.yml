version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Deferred, as Close is.
        - (*github.com/relock-go/relock/rlock.Hold).Release
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
