paths:
  /api/v1/clusters/{cluster}/topics/{topic}/changes:
    post:
      operationId: previewFile
      tags: [changes]
      summary: Preview a records file as a change
      description: Writes nothing to Kafka. A plain log, or a topic too large for the cache, gives an append, which has no diff and no undo.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - { name: format, in: query, schema: { type: string, enum: [auto, records, multiline, jsonl, csv], default: auto } }
        - { name: separator, in: query, schema: { type: string }, description: "Between key and value, or CSV cells; tab for a tab. Detected by default." }
        - name: mode
          in: query
          schema: { type: string, enum: [merge, replace, append], default: merge }
          description: replace also deletes the keys that the file lacks. append writes each record as it is.
        - $ref: "#/components/parameters/atomic"
        - { name: name, in: query, schema: { type: string }, description: "The file's name, for the list of changes and to detect the format." }
        - { name: keyColumn, in: query, schema: { type: string }, description: "The CSV column of the keys. By default the one named key, else the first." }
        - { name: types, in: query, schema: { type: string }, example: "zip:text,rate:number", description: "Types of CSV columns: text, number, decimal-comma, boolean or json." }
      requestBody:
        required: true
        content:
          application/octet-stream: {}
      responses:
        "201": { $ref: "#/components/responses/Change" }
        "422":
          description: The file is refused.
          content:
            application/problem+json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Problem"
                  - properties:
                      errors:
                        type: array
                        description: The first 100 bad lines.
                        items: { type: object, properties: { line: { type: integer }, message: { type: string } } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/changes:
    get:
      operationId: listChanges
      tags: [changes]
      summary: List changes, newest first
      description: With a key, only the changes that add, change or delete it and whose values are still kept.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - { name: topic, in: query, schema: { type: string } }
        - $ref: "#/components/parameters/key"
        - $ref: "#/components/parameters/keyBase64"
        - { name: status, in: query, schema: { type: string, enum: [previewed, applying, applied, failed] } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: A page of the changes of the topics that the caller may read.
          content:
            application/json:
              schema:
                type: object
                properties:
                  changes: { type: array, items: { $ref: "#/components/schemas/Change" } }
                  next: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/changes/{id}:
    get:
      operationId: getChange
      tags: [changes]
      summary: A change, with its progress
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/changeId"
      responses:
        "200": { $ref: "#/components/responses/Change" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/changes/{id}/diff:
    get:
      operationId: getChangeDiff
      tags: [changes]
      summary: A page of a change's diff
      description: Changed keys come first, led by type changes, lost fields and the largest moves. A page of large values may hold fewer rows than the limit.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/changeId"
        - name: show
          in: query
          schema: { type: string, enum: [changed, deleted, added, skipped, unchanged, repeated, overwrote, all] }
          description: By default, all but the unchanged keys.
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
                properties:
                  diff: { type: array, items: { $ref: "#/components/schemas/DiffRow" } }
                  next: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/changes/{id}/apply:
    post:
      operationId: applyChange
      tags: [changes]
      summary: Apply a change, or finish a failed one
      description: Poll the change until it is applied or failed. A repeat writes nothing twice.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/changeId"
        - $ref: "#/components/parameters/onConflict"
        - $ref: "#/components/parameters/atomic"
        - { name: confirm, in: query, schema: { type: string }, description: "The topic's name. A replace that deletes needs it." }
      responses:
        "202": { $ref: "#/components/responses/Change" }
        "409": { $ref: "#/components/responses/ChangeConflict" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/changes/{id}/stop:
    post:
      operationId: stopChange
      tags: [changes]
      summary: Stop applying a change
      description: Unless it was done by then, the change fails, and can be finished or undone.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/changeId"
      responses:
        "202": { $ref: "#/components/responses/Change" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/changes/{id}/undo:
    post:
      operationId: undoChange
      tags: [changes]
      summary: Preview the undo of an applied or failed change
      description: The answer is a new change, which writes nothing until it is applied.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/changeId"
        - $ref: "#/components/parameters/onConflict"
      responses:
        "201": { $ref: "#/components/responses/Change" }
        "409": { $ref: "#/components/responses/ChangeConflict" }
        default: { $ref: "#/components/responses/Problem" }
components:
  parameters:
    changeId: { name: id, in: path, required: true, schema: { type: string } }
    onConflict:
      { name: onConflict, in: query, schema: { type: string, enum: [skip, overwrite] }, description: What to do with keys that others have changed. }
    atomic:
      name: atomic
      in: query
      schema: { type: boolean }
      description: Write in one transaction. Its marker stalls the replay of kafka-facade and kafka-common applications until the next record.
  responses:
    Change:
      description: The change.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Change" }
    ChangeConflict:
      description: Keys have changed, a confirmation is missing, or the change does not allow this.
      content:
        application/problem+json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Problem"
              - properties:
                  conflicts: { type: integer, description: How many keys others have changed. }
                  keys: { type: array, items: { type: string }, description: The first 100 of them. }
                  others: { type: integer, description: How many keys can still be written as planned. }
  schemas:
    Change:
      type: object
      required: [id, status, added, changed, deleted, unchanged]
      properties:
        id: { type: string }
        cluster: { type: string }
        topic: { type: string }
        status: { type: string, enum: [previewed, applying, applied, failed] }
        title: { type: string }
        file:
          type: object
          properties:
            name: { type: string }
            format: { type: string }
            separator: { type: string }
            columns:
              type: array
              items: { type: object, properties: { name: { type: string }, type: { type: string }, key: { type: boolean } } }
        mode: { type: string, enum: [merge, replace, append] }
        atomic: { type: boolean }
        inexact:
          type: object
          description: Present on a restore from a state of which records are gone. Such a restore deletes nothing.
          properties: { unknown: { type: integer, description: "The keys left alone, since what they held then is not known." } }
        noDiff: { type: string, description: Why an append has no diff and no undo. }
        added: { type: integer, description: "Keys; in an append, records." }
        changed: { type: integer }
        deleted: { type: integer }
        unchanged: { type: integer }
        skipped: { type: integer, description: Keys left alone because others had changed them. }
        repeated: { type: integer, description: Keys that the file names more than once. }
        retyped: { type: integer, description: Keys with a field that changes its type. }
        lostFields: { type: integer, description: Keys that lose a field. }
        renewed: { type: integer, description: Unchanged keys that are rewritten so that retention keeps them. }
        overwrote: { type: integer, description: Keys that others wrote between the check for conflicts and the write. }
        records: { type: integer, description: Records to write in all. }
        written: { type: integer }
        error: { type: string, description: Why it failed. }
        author: { type: string }
        createdAt: { type: string, format: date-time }
        appliedBy: { type: string }
        appliedAt: { type: string, format: date-time }
        undoOf: { type: string }
        undoneBy: { type: string }
        expired: { type: boolean, description: Its diff and undo have been cleaned up. }
    DiffRow:
      type: object
      properties:
        kind: { type: string, enum: [changed, deleted, added, skipped, unchanged] }
        key: { type: [string, "null"] }
        keyEncoding: { type: string }
        before: { $ref: "#/components/schemas/Record", description: Absent if the key had no value. Its offset is -1. }
        after: { $ref: "#/components/schemas/Record", description: Absent if the key is left without a value. Its offset is -1. }
        repeated: { type: boolean }
        overwrote: { type: boolean }
        fields:
          type: array
          items:
            type: object
            properties:
              path: { type: string, example: "limits.daily" }
              kind: { type: string, enum: [added, removed, changed, retyped] }
              before: {}
              after: {}
              move: { type: string, example: "+12.5%" }
