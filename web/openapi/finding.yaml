paths:
  /api/v1/clusters/{cluster}/topics/{topic}/records:
    get:
      operationId: readRecords
      tags: [records]
      summary: A page of the log, or of a search of all of it
      description: >-
        Committed records, in the order of their offsets within a partition, with partitions merged by timestamp.
        A search reads until the page is full or the log ends. A page also ends at 16 MiB.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - { name: from, in: query, schema: { type: string, default: latest }, description: "latest reads newest first. earliest, or a time, reads oldest first from there." }
        - { name: since, in: query, schema: { type: string, format: date-time }, description: Leaves out what a partition holds before its first record of this time or later. }
        - { name: until, in: query, schema: { type: string, format: date-time }, description: Leaves out what a partition holds from its first record of a later time on. }
        - $ref: "#/components/parameters/partition"
        - { name: offset, in: query, schema: { type: integer, format: int64, minimum: 0 }, description: "The first record. Reading goes forwards, unless from is latest. Needs partition, if there are several." }
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/raw"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200": { description: The page., content: { application/json: { schema: { $ref: "#/components/schemas/LogPage" } } } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/history:
    get:
      operationId: readHistory
      tags: [records]
      summary: One key's records, newest first, tombstones included
      description: Scans the log, so it needs no cache.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/keyBase64"
        - $ref: "#/components/parameters/raw"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: The page.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/LogPage"
                  - properties:
                      exact: { type: boolean, description: "False when retention has removed records, or compaction has among those read for this page." }
                      writtenBy: { type: array, items: { type: [string, "null"] }, description: "For each record, the id of the change that wrote it." }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/diff:
    get:
      operationId: compareStates
      tags: [state]
      summary: How the state differs between two times, in key byte order
      description: A key counts if q and filter match it at either time. Waits for replay as the state does.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - { name: from, in: query, required: true, schema: { type: string, format: date-time } }
        - { name: to, in: query, schema: { type: string, format: date-time }, description: Now by default. }
        - { name: show, in: query, schema: { $ref: "#/components/schemas/DifferenceKind" }, description: Lists only this kind. }
        - $ref: "#/components/parameters/prefix"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/raw"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: The counts of all pages, and one page.
          content:
            application/json:
              schema:
                type: object
                required: [added, changed, deleted, unknown, exact, diff, next]
                properties:
                  added: { type: integer }
                  changed: { type: integer }
                  deleted: { type: integer }
                  unknown: { type: integer, description: "Keys that one state lacks, where that state is not exact." }
                  exact: { type: boolean, description: False when compaction or retention has removed records before either time. }
                  next: { type: [string, "null"] }
                  diff:
                    type: array
                    items:
                      type: object
                      required: [kind, key]
                      properties:
                        kind: { $ref: "#/components/schemas/DifferenceKind" }
                        key: { type: string }
                        keyEncoding: { type: string }
                        before: { $ref: "#/components/schemas/Record" }
                        after: { $ref: "#/components/schemas/Record" }
                        fields: { type: array, items: { type: object }, description: "The fields that differ, as in a change's diff." }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/restore:
    post:
      operationId: previewRestore
      tags: [changes]
      summary: Preview going back to a past state, or to one version of a key
      description: >-
        Writes nothing to Kafka. Give either at, or partition and offset. Keys that the past state lacks are
        deleted only if that state is exact; otherwise the change has `inexact` and deletes nothing.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - $ref: "#/components/parameters/at"
        - $ref: "#/components/parameters/atomic"
        - $ref: "#/components/parameters/partition"
        - { name: offset, in: query, schema: { type: integer, format: int64, minimum: 0 }, description: The record whose value and headers its key is to have again. }
      responses:
        "201": { $ref: "#/components/responses/Change" }
        default: { $ref: "#/components/responses/Problem" }
components:
  parameters:
    partition: { name: partition, in: query, schema: { type: integer, minimum: 0 } }
  schemas:
    DifferenceKind: { type: string, enum: [added, changed, deleted, unknown] }
    LogPage:
      type: object
      required: [records, next]
      properties:
        records: { type: array, items: { $ref: "#/components/schemas/Record" } }
        next: { type: [string, "null"] }
