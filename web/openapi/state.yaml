paths:
  /api/v1/clusters/{cluster}/topics/{topic}/state:
    get:
      operationId: readState
      tags: [state]
      summary: A page of the latest value per key, in key byte order
      description: Waits up to 30 s for replay, then answers 503 with `progress` and Retry-After. The state is never partial.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/raw"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: The page.
          content:
            application/json:
              schema:
                type: object
                required: [count, records, next]
                properties:
                  count: { type: integer, description: The live keys that match. }
                  keyless: { type: integer, description: "Records without a key, which are not state." }
                  contested: { type: integer, description: Keys that live in more than one partition. }
                  exact: { type: boolean, description: False when compaction or retention has removed records before `at`. }
                  stale: { type: boolean, description: True while Kafka cannot be read. }
                  streamId: { type: string, description: A stream opened at this id sends what changes from now on. Absent with `at`. }
                  records: { type: array, items: { $ref: "#/components/schemas/Record" } }
                  next: { type: [string, "null"] }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/key:
    get:
      operationId: readKey
      tags: [state]
      summary: One key's record
      description: With `at`, the record and a 404 both carry `exact`. A topic that does not fit in the cache is scanned.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/keyBase64"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/raw"
      responses:
        "200": { description: The record., content: { application/json: { schema: { $ref: "#/components/schemas/Record" } } } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/stream:
    get:
      operationId: streamRecords
      tags: [state]
      summary: The record stream, as server-sent events
      description: The events are reset, put, delete, ready, bookmark, status, gap and end. A refusal that will pass is a 200 with `end`.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - { name: topic, in: query, required: true, explode: true, schema: { type: array, maxItems: 32, items: { type: string } } }
        - { name: from, in: query, schema: { type: string, default: snapshot }, description: "snapshot for state mode; latest, earliest or a time for log mode." }
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/raw"
        - { name: keyFrom, in: query, schema: { type: string }, description: The first key of a range. }
        - { name: keyTo, in: query, schema: { type: string }, description: The last key of a range. }
        - { name: keyFromBase64, in: query, schema: { type: string }, description: keyFrom as bytes. }
        - { name: keyToBase64, in: query, schema: { type: string }, description: keyTo as bytes. }
        - { name: maxValue, in: query, schema: { type: integer, minimum: 1 }, description: "A value of more bytes arrives as null, with its size in omittedBytes." }
        - { name: lastEventId, in: query, schema: { type: string }, description: Where to resume. The header wins. }
        - { name: Last-Event-ID, in: header, schema: { type: string } }
        - { name: token, in: query, schema: { type: string }, description: A token of the stream role. }
      responses:
        "200": { description: The stream., content: { text/event-stream: {} } }
        default: { $ref: "#/components/responses/Problem" }
