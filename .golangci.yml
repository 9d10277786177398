version: "2"

run:
  build-tags: [docker, install, model, peers, planted, soak, zookeeper]

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - gosec
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      # Imports point down the floors of internal/README.md.
      rules:
        recipes:
          files:
            - "**/{barrier,configwatch,counter,election,lock,naming,queue,rwlock,schedule,shard}/**"
            - "!$test"
          deny:
            - { pkg: github.com/zkdocent/docent/internal/owned, desc: ask internal/blocks/calls }
            - { pkg: github.com/zkdocent/docent/internal/session, desc: ask internal/blocks/calls }
            - { pkg: github.com/zkdocent/docent/internal/wire, desc: ask internal/blocks/calls }
        below-client:
          files: ["**/internal/{owned,session,share,wire}/*.go", "!$test"]
          deny:
            - { pkg: github.com/zkdocent/docent/client, desc: it stands on a higher floor }
            - { pkg: github.com/zkdocent/docent/internal/blocks, desc: it stands on a higher floor }
    errcheck:
      exclude-functions:
        # Made to be deferred: they always take effect.
        - (*github.com/zkdocent/docent/recipes.Hold).Release
        - (*github.com/zkdocent/docent/client.Client).Close
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # the protocol's integers are signed and of fixed width
        - G404 # randomness here spreads load, and guards nothing
    revive:
      rules:
        - name: context-as-argument
        - name: error-strings
        - name: exported
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: unused-parameter
        - name: var-naming
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Test tools run programs and read files that their callers name.
      - path: (_test\.go|^zktest/|^test/(curatortest|dockertest|stored)/)
        linters: [gosec]
      # A context that is cancelled when the test ends is no use in a cleanup.
      - path: (_test\.go|^zktest/|^test/curatortest/)
        linters: [usetesting]
        text: context\.Background

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/zkdocent/docent

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
