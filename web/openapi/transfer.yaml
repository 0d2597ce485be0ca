paths:
  /api/v1/clusters/{cluster}/topics/{topic}/export:
    get:
      operationId: exportState
      tags: [records]
      summary: Download the state, or what a filter matches, as a file
      description: >-
        The file is one moment's state, in key order. A record that the format cannot hold is a 422,
        and a past state that may lack keys is a 409. A download that fails later is cut off, never short.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - { name: format, in: query, schema: { type: string, enum: [jsonl, records, csv], default: jsonl }, description: Only jsonl holds headers and any bytes. }
        - { name: separator, in: query, schema: { type: string, default: "," }, description: For records and csv. A tab is written tab. }
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/raw"
        - { name: allowInexact, in: query, schema: { type: boolean }, description: Accept a past state from which compaction or retention may have removed keys. }
      responses:
        "200":
          description: The file.
          headers:
            Tidemark-Count: { schema: { type: integer }, description: The number of keys in it. }
          content:
            application/x-ndjson: { schema: { type: string } }
            text/csv: { schema: { type: string } }
            text/plain: { schema: { type: string } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/records:
    post:
      operationId: writeRecords
      tags: [records]
      summary: Write records, for applications
      description: >-
        Audited, but with no preview or undo. Nothing is written unless every record passes the topic's checks.
        If Kafka then fails, the problem's `records` has an offset of -1 for each that it did not acknowledge.
      parameters: [{ $ref: "#/components/parameters/cluster" }, { $ref: "#/components/parameters/topic" }]
      requestBody:
        required: true
        description: At most 16 MiB.
        content:
          application/json:
            schema: { type: array, maxItems: 10000, items: { $ref: "#/components/schemas/Record" } }
      responses:
        "200":
          description: Kafka has them all, at these places.
          content:
            application/json:
              schema:
                type: object
                properties:
                  records:
                    type: array
                    items:
                      type: object
                      properties:
                        partition: { type: integer }
                        offset: { type: integer, format: int64 }
        default: { $ref: "#/components/responses/Problem" }
  /produce:
    post:
      operationId: produce
      tags: [records]
      summary: Write records as dafka-producer does
      parameters:
        - { name: cluster, in: query, schema: { type: string }, description: By default the first cluster. }
      requestBody:
        required: true
        description: At most 16 MiB, for 100 topics.
        content:
          application/json:
            schema:
              type: array
              maxItems: 10000
              items:
                type: object
                required: [topic, value]
                properties:
                  topic: { type: string }
                  key: { description: "A string's text, or other JSON in compact form." }
                  value: { description: "A string's text, or other JSON in compact form." }
                  partition: { type: integer }
                  headers: { type: object, additionalProperties: { type: string } }
      responses:
        "200":
          description: Kafka has them all.
          content:
            application/json:
              schema: { type: object, properties: { ok: { const: true } } }
        default: { $ref: "#/components/responses/Problem" }
