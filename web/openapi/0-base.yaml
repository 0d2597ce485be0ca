openapi: 3.1.0
info:
  title: Tidemark
  version: "1"
  description: Kafka topics as live tables. Errors are application/problem+json. Times in requests are RFC 3339.
security:
  - token: []
paths:
  /healthz:
    get:
      operationId: alive
      tags: [console]
      summary: Whether the process serves
      security: []
      responses:
        "200": { description: It does. }
  /readyz:
    get:
      operationId: ready
      tags: [console]
      summary: Whether the console can do its work
      description: This depends on its store, and not on Kafka.
      security: []
      responses:
        "200": { description: It can. }
        "503": { $ref: "#/components/responses/Problem" }
  /api/v1/openapi.yaml:
    get:
      operationId: describeAPI
      tags: [console]
      summary: This description
      responses:
        "200": { description: The OpenAPI document., content: { application/yaml: {} } }
        default: { $ref: "#/components/responses/Problem" }
components:
  securitySchemes:
    token: { type: http, scheme: bearer }
  parameters:
    cluster:
      { name: cluster, in: path, required: true, schema: { type: string }, description: A cluster given by flags is named default. }
    topic: { name: topic, in: path, required: true, schema: { type: string } }
    prefix: { name: prefix, in: query, schema: { type: string }, description: Only keys that start with this. }
    q: { name: q, in: query, schema: { type: string }, description: Only records with this text in their key or value. }
    filter:
      name: filter
      in: query
      schema: { type: string }
      description: A CEL expression over key, value, headers, partition, offset and timestamp.
      example: value.rate > 1.1 && key.startsWith("EUR")
    at: { name: at, in: query, schema: { type: string, format: date-time }, description: The state at this past time. }
    raw: { name: raw, in: query, schema: { type: boolean }, description: "Exact bytes: key and value as base64." }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 10000, default: 100 } }
    after: { name: after, in: query, schema: { type: string }, description: The next of an earlier answer. }
    key: { name: key, in: query, schema: { type: string }, description: The key as text. }
    keyBase64: { name: keyBase64, in: query, schema: { type: string }, description: "The key's bytes, in place of key." }
  responses:
    Problem:
      description: The request failed.
      content:
        application/problem+json:
          schema: { $ref: "#/components/schemas/Problem" }
  schemas:
    Problem:
      type: object
      required: [title, status, detail]
      properties:
        title: { type: string }
        status: { type: integer }
        detail: { type: string, description: "What went wrong, and what to do about it." }
    Record:
      type: object
      properties:
        topic: { type: string }
        partition: { type: integer }
        offset: { type: integer, format: int64 }
        timestamp: { type: integer, format: int64, description: Milliseconds since the epoch. }
        key: { type: [string, "null"], description: Null for a record without a key. }
        keyEncoding: { type: string, description: "Absent for UTF-8 text, else base64 or the codec's name." }
        value: { description: "The JSON itself, digit for digit, unless valueEncoding says otherwise. Absent from a tombstone." }
        valueEncoding: { type: string, description: "text, base64, or a decoded form such as lenient-json, avro or protobuf." }
        deleted: { type: boolean, description: True for a tombstone. }
        error: { type: string, description: Why the record could not be decoded. It then arrives as base64. }
        headers:
          type: array
          items:
            type: object
            required: [key]
            properties:
              key: { type: string }
              value: { type: [string, "null"] }
              valueEncoding: { type: string, enum: [base64] }
