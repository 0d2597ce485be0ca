paths:
  /api/v1/clusters/{cluster}/groups:
    get:
      operationId: listGroups
      tags: [groups]
      summary: The consumer groups that read a topic which the caller may see
      parameters:
        - $ref: "#/components/parameters/cluster"
        - { name: topic, in: query, schema: { type: string }, description: "Only this topic's groups, with their lag in it." }
      responses:
        "200":
          description: The groups, by name.
          content:
            application/json:
              schema:
                type: object
                properties:
                  groups: { type: array, items: { $ref: "#/components/schemas/Group" } }
                  incomplete: { type: string, description: Why groups may be missing. }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/groups/{group}:
    get:
      operationId: getGroup
      tags: [groups]
      summary: One group, with its members and partitions
      parameters: [$ref: "#/components/parameters/cluster", $ref: "#/components/parameters/group"]
      responses:
        "200": { $ref: "#/components/responses/GroupDetail" }
        default: { $ref: "#/components/responses/Problem" }
    delete:
      operationId: deleteGroup
      tags: [groups]
      summary: Delete a group and its offsets
      description: 409 while the group has members, or without confirm.
      parameters:
        - $ref: "#/components/parameters/cluster"
        - $ref: "#/components/parameters/group"
        - { name: confirm, in: query, required: true, schema: { type: string }, description: The group's name. }
      responses:
        "204": { description: It is deleted. }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/groups/{group}/reset/preview:
    post:
      operationId: previewReset
      tags: [groups]
      summary: Work out a reset of a group's offsets, and change nothing
      parameters: [$ref: "#/components/parameters/cluster", $ref: "#/components/parameters/group"]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [to]
              properties:
                to: { type: string, enum: [earliest, latest, time, offset] }
                time: { type: string, format: date-time }
                offset: { type: integer, format: int64, minimum: 0 }
                topic: { type: string, description: "By default, each of the group's topics that the caller may see." }
                partitions: { type: array, items: { type: integer }, description: Of that topic; all by default. }
      responses:
        "200":
          description: The plan.
          content: { application/json: { schema: { $ref: "#/components/schemas/ResetPlan" } } }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/clusters/{cluster}/groups/{group}/reset:
    post:
      operationId: resetGroup
      tags: [groups]
      summary: Commit the offsets of a plan
      description: 409, with nothing written, if the group has members, has moved since the preview, or an offset is no longer in the log.
      parameters: [$ref: "#/components/parameters/cluster", $ref: "#/components/parameters/group"]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/ResetPlan" } } }
      responses:
        "200": { $ref: "#/components/responses/GroupDetail" }
        default: { $ref: "#/components/responses/Problem" }
components:
  parameters:
    group: { name: group, in: path, required: true, schema: { type: string } }
  responses:
    GroupDetail:
      description: The group.
      content:
        application/json:
          schema:
            allOf:
              - $ref: "#/components/schemas/Group"
              - type: object
                properties:
                  partitions: { type: array, items: { $ref: "#/components/schemas/GroupPartition" } }
  schemas:
    Group:
      type: object
      required: [name, state, lag]
      properties:
        name: { type: string }
        state: { type: string, description: "Kafka's word, such as Stable or Empty, or Unknown." }
        assignor: { type: string }
        lag: { $ref: "#/components/schemas/KnownCount" }
        partial: { type: boolean, description: The lag leaves out partitions that did not answer. }
        members:
          type: array
          items:
            type: object
            properties:
              id: { type: string }
              clientId: { type: string }
              host: { type: string }
              assigned: { type: object, additionalProperties: { type: array, items: { type: integer } }, description: Partitions by topic. }
    GroupPartition:
      type: object
      properties:
        topic: { type: string }
        partition: { type: integer }
        committed: { $ref: "#/components/schemas/KnownCount" }
        start: { $ref: "#/components/schemas/KnownCount" }
        end: { $ref: "#/components/schemas/KnownCount" }
        lag: { $ref: "#/components/schemas/KnownCount" }
        member: { type: string }
        trend:
          type: array
          description: The lag every 5 s for two minutes, oldest first, without leading zeros.
          items: { $ref: "#/components/schemas/KnownCount" }
    ResetPlan:
      type: object
      required: [moves]
      properties:
        moves:
          type: array
          items:
            type: object
            required: [topic, partition, before, after]
            properties:
              topic: { type: string }
              partition: { type: integer }
              before: { type: [integer, "null"], format: int64, description: Null without a commit. }
              after: { type: integer, format: int64 }
              end: { type: integer, format: int64 }
              clamped: { type: boolean, description: "The offset asked for is outside the log, so this is the nearest." }
        skipped: { type: integer, format: int64, description: Records that the group would never read. }
        reread: { type: integer, format: int64, description: Records that it would read again. }
