paths:
  /api/v1/clusters/{cluster}/forwarders:
    get:
      operationId: listForwarders
      tags: [forwarders]
      summary: The forwarders of which the caller may read every topic
      parameters: [$ref: "#/components/parameters/cluster"]
      responses:
        "200":
          description: The forwarders, in the order of the configuration.
          content:
            application/json:
              schema:
                type: object
                properties:
                  forwarders: { type: array, items: { $ref: "#/components/schemas/Forwarder" } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/forwarders/{forwarder}:
    get:
      operationId: getForwarder
      tags: [forwarders]
      summary: One forwarder, summed over all replicas
      parameters: [$ref: "#/components/parameters/cluster", $ref: "#/components/parameters/forwarder"]
      responses:
        "200": { $ref: "#/components/responses/Forwarder" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/forwarders/{forwarder}/pause:
    post:
      operationId: pauseForwarder
      tags: [forwarders]
      summary: Start no more requests, on any replica, until resumed
      description: Requests in flight finish, and other replicas follow within a few seconds. A pause outlasts restarts.
      parameters: [$ref: "#/components/parameters/cluster", $ref: "#/components/parameters/forwarder"]
      responses:
        "200": { $ref: "#/components/responses/Forwarder" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/forwarders/{forwarder}/resume:
    post:
      operationId: resumeForwarder
      tags: [forwarders]
      summary: Go on from where the forwarder was paused
      parameters: [$ref: "#/components/parameters/cluster", $ref: "#/components/parameters/forwarder"]
      responses:
        "200": { $ref: "#/components/responses/Forwarder" }
        default: { $ref: "#/components/responses/Problem" }
components:
  parameters:
    forwarder: { name: forwarder, in: path, required: true, schema: { type: string } }
  responses:
    Forwarder:
      description: The forwarder.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Forwarder" }
  schemas:
    Forwarder:
      type: object
      description: Counts start when the replicas did.
      properties:
        name: { type: string }
        state: { type: string, enum: [running, connecting, waiting, stalled, paused] }
        pause: { type: object, properties: { by: { type: string }, at: { type: string, format: date-time } } }
        group: { type: string }
        target: { type: string, description: Scheme and host only. }
        routes: { type: array, items: { type: object, properties: { topics: { type: string }, path: { type: string } } } }
        topics: { type: array, items: { type: string } }
        deadLetterTopic: { type: string }
        replicas: { type: integer }
        partitions: { type: integer }
        rate: { type: number, description: "Records delivered a second, over the last 10 seconds." }
        lag: { type: [integer, "null"] }
        delivered: { type: integer }
        failures: { type: integer, description: Requests that failed. }
        deadLettered: { type: integer }
        waiting: { type: integer, description: Requests that wait for an outage of the target to end. }
        held: { type: integer, description: Records whose retries are used up and that have nowhere to go. }
        lastError: { type: string }
        lastErrorAt: { type: string, format: date-time }
