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
  /api/v1/clusters/{cluster}/topics/{topic}/dead-letters:
    get:
      operationId: listDeadLetters
      tags: [forwarders]
      summary: A topic's records as dead letters, newest first
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/originalTopic"
        - $ref: "#/components/parameters/letterStatus"
        - $ref: "#/components/parameters/redriven"
        - $ref: "#/components/parameters/raw"
        - $ref: "#/components/parameters/after"
        - { name: limit, in: query, schema: { type: integer, default: 50, minimum: 1, maximum: 1000 } }
      responses:
        "200":
          description: The letters that match.
          content:
            application/json:
              schema:
                type: object
                properties:
                  count: { type: integer }
                  next: { type: string }
                  causes:
                    type: array
                    description: Up to 50, the commonest first.
                    items: { type: object, properties: { originalTopic: { type: string }, status: { type: integer }, count: { type: integer } } }
                  letters:
                    type: array
                    items:
                      type: object
                      properties:
                        id: { type: string, description: "partition:offset" }
                        originalTopic: { type: string }
                        group: { type: string }
                        position: { type: string, description: "Where it failed, as topic/partition@offset." }
                        status: { type: integer }
                        reason: { type: string }
                        redrivenBy: { type: string, description: The id of the change that sent it back. }
                        record: { $ref: "#/components/schemas/Record" }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/topics/{topic}/dead-letters/redrive:
    post:
      operationId: redrive
      tags: [forwarders]
      summary: Preview sending dead letters back to their original topics
      description: Writes nothing. Apply each change that it returns. The caller must be allowed to write to the original topics.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/topic"
        - { name: letter, in: query, schema: { type: array, items: { type: string } }, description: "The ids of letters, redriven before or not." }
        - { name: all, in: query, schema: { type: boolean }, description: "Every letter that matches, in place of ids." }
        - $ref: "#/components/parameters/q"
        - $ref: "#/components/parameters/filter"
        - $ref: "#/components/parameters/originalTopic"
        - $ref: "#/components/parameters/letterStatus"
        - $ref: "#/components/parameters/redriven"
      responses:
        "201":
          description: A previewed change for each original topic.
          content:
            application/json:
              schema:
                type: object
                properties:
                  changes: { type: array, items: { $ref: "#/components/schemas/Change" } }
                  superseded: { type: integer, description: Letters left out because their compacted topic has a newer state for the key. }
                  noOrigin: { type: integer, description: Records left out because they name no original topic. }
                  more: { type: boolean, description: "Not all letters fitted: apply these, and redrive again." }
        default: { $ref: "#/components/responses/Problem" }
components:
  parameters:
    originalTopic: { name: originalTopic, in: query, schema: { type: string } }
    letterStatus: { name: status, in: query, schema: { type: integer }, description: "The target's status or the handler's code; -1 for failures without one." }
    redriven: { name: redriven, in: query, schema: { type: boolean }, description: "The letters that have been sent back, in place of those that wait." }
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
