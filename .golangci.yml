version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - durationcheck
    - nolintlint
    - unconvert
    - wastedassign
  disable:
    - govet # .ci/run runs go vet itself
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: cmd → web → handlers → views, internal → kafkacore.
    depguard:
      rules:
        sarama:
          files: ["$all", "!**/kafkacore/**", "!**/e2e/**"]
          deny:
            - { pkg: github.com/IBM/sarama, desc: only kafkacore speaks to Kafka }
        library:
          files: ["**/kafkacore/**", "!$test"]
          deny:
            - { pkg: github.com/tidemark-kafka/tidemark/internal, desc: the library knows nothing of the console }
            - { pkg: github.com/twmb/franz-go, desc: it is for the demo and the tests }
        below-pages:
          files: ["**/kafkacore/**", "**/internal/**"]
          deny:
            - { pkg: github.com/tidemark-kafka/tidemark/views, desc: imports point away from the pages }
            - { pkg: github.com/tidemark-kafka/tidemark/handlers, desc: imports point away from the pages }
            - { pkg: github.com/tidemark-kafka/tidemark/web, desc: imports point away from the pages }

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
