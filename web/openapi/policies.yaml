paths:
  /api/v1/clusters/{cluster}/topics:
    post:
      operationId: createTopic
      tags: [policies]
      summary: Create a topic
      parameters: [{ $ref: "#/components/parameters/cluster" }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: { type: string }
                partitions: { type: integer, maximum: 10000, description: The broker's default if absent. }
                replicationFactor: { type: integer, description: The broker's default if absent. }
                preset: { type: string, enum: [table, log, expiring-table] }
                configs: { $ref: "#/components/schemas/ConfigValues" }
      responses:
        "201": { $ref: "#/components/responses/TopicLayout" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}:
    delete:
      operationId: deleteTopic
      tags: [policies]
      summary: Delete a topic and its records
      parameters: &confirmed
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - { name: confirm, in: query, schema: { type: string }, description: "The topic's name. Without it, what can destroy data is a 409." }
      responses:
        "204": { description: It is gone. }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/empty:
    post:
      operationId: emptyTopic
      tags: [policies]
      summary: Remove every record, without tombstones
      parameters: *confirmed
      responses:
        "204": { description: It is empty. }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/partitions:
    post:
      operationId: addPartitions
      tags: [policies]
      summary: Grow a topic to a number of partitions
      description: Stored records stay where they are, so most keys then hash to another partition.
      parameters: [{ $ref: "#/components/parameters/cluster" }, { $ref: "#/components/parameters/topic" }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [partitions]
              properties:
                partitions: { type: integer, maximum: 10000, description: The new total. }
      responses:
        "200": { $ref: "#/components/responses/TopicLayout" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/policy:
    get:
      operationId: getPolicy
      tags: [policies]
      summary: A topic's configs
      parameters: [{ $ref: "#/components/parameters/cluster" }, { $ref: "#/components/parameters/topic" }]
      responses:
        "200": { $ref: "#/components/responses/Policy" }
        default: { $ref: "#/components/responses/Problem" }
    patch:
      operationId: changePolicy
      tags: [policies]
      summary: Set or reset these configs, and no others
      parameters: *confirmed
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/ConfigValues" }
      responses:
        "200": { $ref: "#/components/responses/Policy" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/policies:
    post:
      operationId: applyPolicies
      tags: [policies]
      summary: Apply a policy file to many topics
      description: Nothing changes unless Kafka accepts every topic's change and each topic with risks is confirmed.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - { name: dryRun, in: query, schema: { type: boolean }, description: Only say what would change. }
        - { name: confirm, in: query, schema: { type: string }, description: "The topics that may lose data, with commas." }
      requestBody:
        required: true
        content: { application/yaml: {}, application/json: {} }
      responses:
        "200":
          description: What was, or would be, done to each topic.
          content:
            application/json:
              schema:
                type: object
                properties:
                  topics: { type: array, items: { $ref: "#/components/schemas/PolicyPlan" } }
        default: { $ref: "#/components/responses/Problem" }
components:
  responses:
    Policy:
      description: The topic's configs.
      content:
        application/json:
          schema:
            type: object
            properties:
              configs: { type: object, additionalProperties: { $ref: "#/components/schemas/ConfigSetting" } }
    TopicLayout:
      description: The topic as it is now.
      content:
        application/json:
          schema:
            type: object
            properties:
              name: { type: string }
              partitions: { type: integer }
              replicationFactor: { type: integer }
  schemas:
    ConfigValues:
      type: object
      description: Kafka's topic configs. Durations and sizes may have units, and null means the broker's default.
      additionalProperties: { type: [string, number, boolean, "null"] }
      example: { retention.ms: 7d, segment.ms: null }
    ConfigSetting:
      type: object
      properties:
        value: { type: string }
        default: { type: boolean, description: True when the value is the broker's and not the topic's own. }
    PolicyPlan:
      type: object
      properties:
        topic: { type: string }
        create: { type: boolean }
        changes:
          type: array
          items:
            type: object
            properties:
              name: { type: string }
              from: { $ref: "#/components/schemas/ConfigSetting" }
              to: { type: [string, "null"] }
        risks: { type: array, items: { type: string }, description: How the change can destroy data. }
        notes: { type: array, items: { type: string } }
