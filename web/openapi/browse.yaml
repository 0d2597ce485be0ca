paths:
  /api/v1/clusters/{cluster}/topics:
    get:
      operationId: listTopics
      tags: [topics]
      summary: The topics that the caller may read
      description: While Kafka is down, these are the topics that were seen last. A figure that is not known is null.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - { name: q, in: query, schema: { type: string }, description: Only names that hold each of these words. }
        - name: sort
          in: query
          schema: { type: string, default: name }
          description: name, policy, partitions, size or rate; a leading - reverses the order.
      responses:
        "200":
          description: The topics.
          content:
            application/json:
              schema:
                type: object
                properties:
                  topics: { type: array, items: { $ref: "#/components/schemas/TopicSummary" } }
        default: { $ref: "#/components/responses/Problem" }
components:
  schemas:
    TopicSummary:
      type: object
      required: [name, partitions]
      properties:
        name: { type: string }
        internal: { type: boolean }
        partitions: { type: integer }
        replicationFactor: { type: integer }
        size: { type: [integer, "null"], description: Bytes of one copy. }
        records: { type: [integer, "null"], description: "Offsets in the log, compacted ones and transaction markers included." }
        rate: { type: [number, "null"], description: Records a second. }
        partial: { type: boolean, description: Some partitions are missing from the figures. }
        cleanupPolicy: { type: string }
        retentionMs: { type: string }
        fault: { type: string, enum: [offline, unreachable, below-minimum, under-replicated] }
