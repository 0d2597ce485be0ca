paths:
  /api/v1/tokens:
    get:
      operationId: listTokens
      tags: [access]
      summary: The tokens, without their secrets
      description: Like all of /tokens, this needs the admin role on all clusters and topics.
      responses:
        "200":
          description: Newest first.
          content:
            application/json:
              schema:
                type: object
                properties:
                  tokens: { type: array, items: { $ref: "#/components/schemas/Token" } }
        default: { $ref: "#/components/responses/Problem" }
    post:
      operationId: createToken
      tags: [access]
      summary: Make a token
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/TokenScope"
                - properties:
                    expiresIn: { type: string, examples: [24h, 90d], description: Without it the token never expires. }
      responses:
        "201":
          description: The token, with its secret. Only a hash of the secret is kept.
          content:
            application/json:
              schema:
                allOf:
                  - $ref: "#/components/schemas/Token"
                  - properties:
                      token: { type: string }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/tokens/{id}:
    delete:
      operationId: revokeToken
      tags: [access]
      summary: Revoke a token and end its streams
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
      responses:
        "204": { description: It is revoked. }
        default: { $ref: "#/components/responses/Problem" }
  /api/v1/audit:
    get:
      operationId: listAudit
      tags: [access]
      summary: Who did what, newest first
      description: Holds the entries of topics that the caller may read. Those about users, tokens and sign-ins are for administrators.
      parameters:
        - { name: actor, in: query, schema: { type: string } }
        - { name: action, in: query, schema: { type: string }, description: "A whole action, or its part before the dot." }
        - { name: cluster, in: query, schema: { type: string } }
        - { name: topic, in: query, schema: { type: string } }
        - { name: outcome, in: query, schema: { enum: [ok, denied, refused, failed] } }
        - { name: from, in: query, schema: { type: string, format: date-time } }
        - { name: to, in: query, schema: { type: string, format: date-time }, description: Exclusive. }
        - { name: limit, in: query, schema: { type: integer, default: 100, minimum: 1, maximum: 1000 } }
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema:
                type: object
                properties:
                  entries: { type: array, items: { $ref: "#/components/schemas/AuditEntry" } }
                  next: { type: string, description: Absent on the last page. }
        default: { $ref: "#/components/responses/Problem" }
components:
  schemas:
    TokenScope:
      type: object
      required: [name, role]
      properties:
        name: { type: string, maxLength: 100 }
        role: { enum: [stream, viewer, editor, admin] }
        topics: { type: array, minItems: 1, items: { type: string }, description: Names or patterns with *. All topics if absent. }
        clusters: { type: array, minItems: 1, items: { type: string }, description: Names or patterns with *. All clusters if absent. }
        keyPrefix: { type: string, description: For the stream role only. }
        decrypt: { type: boolean, description: Lets a role below admin see encrypted values in clear. }
    Token:
      allOf:
        - $ref: "#/components/schemas/TokenScope"
        - properties:
            id: { type: string }
            createdBy: { type: string }
            createdAt: { type: string, format: date-time }
            expiresAt: { type: string, format: date-time }
            usedAt: { type: string, format: date-time, description: To about a minute. }
    AuditEntry:
      type: object
      required: [id, at, actor, action, outcome]
      properties:
        id: { type: integer }
        at: { type: string, format: date-time }
        actor: { type: string, examples: [ops, "token:ci", "sso:ops@example.com"] }
        address: { type: string }
        action: { type: string, examples: [topic.delete] }
        cluster: { type: string }
        topic: { type: string }
        detail: { type: string }
        outcome: { enum: [ok, denied, refused, failed] }
