paths:
  /api/v1/clusters/{cluster}/topics/{topic}/formats:
    parameters:
      - $ref: "#/components/parameters/cluster"
      - $ref: "#/components/parameters/topic"
    get:
      operationId: getFormats
      tags: [formats]
      summary: How a topic's keys and values are read and written
      responses:
        "200": { $ref: "#/components/responses/Formats" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: setFormats
      tags: [formats]
      summary: Set a topic's key format, value format or both
      description: Stored records do not change. A format that the configuration file fixes is a 409.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/FormatChoice" }
      responses:
        "200": { $ref: "#/components/responses/Formats" }
        default: { $ref: "#/components/responses/Problem" }
components:
  responses:
    Formats:
      description: The formats that hold now.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/FormatChoice"
              - type: object
                properties:
                  configured: { $ref: "#/components/schemas/FormatChoice" }
                  encrypted: { type: boolean }
  schemas:
    FormatChoice:
      type: object
      description: >-
        Each is auto, json, lenient-json, text, long, integer, hex, base64, avro, protobuf, json-schema,
        or protobuf:FULL.NAME for a message in the local files.
      properties:
        key: { type: string }
        value: { type: string }
