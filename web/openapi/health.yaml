paths:
  /metrics:
    get:
      operationId: metrics
      tags: [health]
      summary: Figures for Prometheus, on the clusters and topics that the caller may see
      responses:
        "200": { description: Prometheus's text format., content: { text/plain: {} } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/health:
    get:
      operationId: health
      tags: [health]
      summary: The cluster's health at the last poll
      description: Counts and sums cover the topics that the caller may see. A cluster that is down is a 200 too.
      parameters: [$ref: "#/components/parameters/cluster"]
      responses:
        "200":
          description: The health.
          content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/health/stream:
    get:
      operationId: healthStream
      tags: [health]
      summary: The cluster's health now and after each poll
      parameters: [$ref: "#/components/parameters/cluster"]
      responses:
        "200": { description: Unnamed events whose data is a Health., content: { text/event-stream: {} } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/health/outages:
    get:
      operationId: outages
      tags: [health]
      summary: The times at which the cluster was degraded or down, newest first
      parameters: [$ref: "#/components/parameters/cluster", $ref: "#/components/parameters/limit"]
      responses:
        "200":
          description: The outages of the last 90 days.
          content:
            application/json:
              schema:
                type: object
                properties:
                  outages: { type: array, items: { $ref: "#/components/schemas/Outage" } }
        default: { $ref: "#/components/responses/Problem" }
components:
  schemas:
    KnownCount: { type: [integer, "null"], format: int64, description: Null when it is not known. }
    Health:
      type: object
      required: [status, time, brokers]
      properties:
        status: { type: string, enum: [up, degraded, down] }
        reason: { type: string, description: Why the status is not up. }
        time: { type: string, format: date-time }
        since: { type: string, format: date-time, description: When this console saw the status change. }
        clusterId: { type: string }
        controller: { $ref: "#/components/schemas/KnownCount" }
        brokers:
          type: array
          items:
            type: object
            properties:
              id: { type: integer }
              address: { type: string }
              rack: { type: string }
              state: { type: string, enum: [up, silent, lost], description: A silent broker does not answer; a lost one has left the cluster. }
              leaders: { type: integer }
              replicas: { type: integer }
              diskUsed: { $ref: "#/components/schemas/KnownCount" }
              diskTotal: { $ref: "#/components/schemas/KnownCount" }
              diskFree: { $ref: "#/components/schemas/KnownCount" }
              failedDisks: { type: array, items: { type: string } }
        unknown:
          type: array
          description: What could not be learned in full.
          items: { type: object, properties: { what: { type: string }, why: { type: string } } }
        topics: { type: integer }
        partitions: { type: integer }
        groups: { type: integer }
        offline: { $ref: "#/components/schemas/KnownCount" }
        unreachable: { $ref: "#/components/schemas/KnownCount" }
        belowMinimum: { $ref: "#/components/schemas/KnownCount" }
        underReplicated: { $ref: "#/components/schemas/KnownCount" }
        faults:
          type: array
          description: The worst 200 partitions.
          items:
            type: object
            properties:
              kind: { type: string, enum: [offline, unreachable, below-minimum, under-replicated] }
              topic: { type: string }
              partition: { type: integer }
              leader: { type: integer }
              replicas: { type: array, items: { type: integer } }
              inSync: { type: array, items: { type: integer } }
        rate: { type: [number, "null"], description: Records written a second. }
        lag: { $ref: "#/components/schemas/KnownCount" }
        partial: { type: boolean, description: Rate and lag leave out partitions that did not answer. }
        history:
          type: object
          description: The last 15 minutes, as columns.
          properties:
            times: { type: array, items: { type: integer, format: int64 }, description: Milliseconds since the epoch. }
            rate: { type: array, items: { type: [number, "null"] } }
            lag: { type: array, items: { $ref: "#/components/schemas/KnownCount" } }
    Outage:
      type: object
      properties:
        status: { type: string, enum: [degraded, down] }
        reason: { type: string }
        start: { type: string, format: date-time }
        end: { type: string, format: date-time, description: "When it was over, or last seen." }
        ongoing: { type: boolean }
