openapi: 3.1.0
info:
  title: Kudu Gateway
  version: "1"
  license: {name: Apache 2.0, identifier: Apache-2.0}
  description: |
    Writes records to Apache Kudu over HTTP. Every node answers every route.

    An operation's `x-role` is the role that its token needs. `read` includes `monitor`, `admin` includes all, and a node
    without tokens asks for none. Every GET takes HEAD too, and every request body may be compressed with gzip or zstd.
    On any route, an unknown path is a 404, an unknown method a 405, headers past 16 KiB a 431 and a fault of the
    gateway a 500, each with a `Problem`. Integers have 64 bits.
servers:
  - url: /
security:
  - token: []
  - {}
tags:
  - {name: Records, description: "Writing, receipts and flushes."}
  - {name: Streams, description: "Which table records go to, and how."}
  - {name: Groups, description: Order groups and sequence counters.}
  - {name: Dead letters, description: Records that did not reach their table.}
  - {name: Tables, description: Kudu's tables.}
  - {name: Schemas, description: Avro writer schemas.}
  - {name: Cluster, description: "Nodes, roles and partitions."}
  - {name: Node, description: "Health, metrics and the console."}

paths:
  /v1/streams/{stream}/records:
    parameters:
      - $ref: "#/components/parameters/stream"
    post:
      operationId: writeRecords
      tags: [Records]
      x-role: write for this stream
      summary: Write records
      description: >-
        Any node takes the request. The stream's flush mode says when it is answered. Request attributes, which `${name}`
        in a definition reads, are given as `?attr.NAME=VALUE` or as the header `X-Attr-NAME`.
      parameters:
        - name: Idempotency-Key
          in: header
          description: >-
            The batch id, of at most 256 bytes. Sent again within the stream's `dedupe_window`, the batch is not accepted
            twice.
          schema: {type: string, maxLength: 258}
        - $ref: "#/components/parameters/encoding"
        - name: wait
          in: query
          description: Hold the answer until every verdict is final, in any flush mode, for at most this long (10m at most).
          schema: {$ref: "#/components/schemas/Duration"}
        - name: flush
          in: query
          description: Flush now, whatever the flush mode.
          schema: {type: boolean, default: false}
        - $ref: "#/components/parameters/results"
        - name: dry_run
          in: query
          description: Check the records and accept none. The valid ones are counted as queued.
          schema: {type: boolean, default: false}
        - $ref: "#/components/parameters/operation"
        - name: schema
          in: query
          description: The id of a registered schema. The body is then bare Avro datums.
          schema: {type: string}
        - name: attr.
          in: query
          description: Request attributes. Each key is `attr.` and a name, which ignores case.
          schema: {type: object, additionalProperties: {type: string}}
          style: form
          explode: true
      requestBody:
        required: true
        description: With no type, application/octet-stream or curl's form type, the first bytes tell Avro from JSON.
        content:
          application/json:
            schema: {type: [object, array], description: One record or an array of them.}
            example: [{id: 1, name: first}, {id: 2, name: second}]
          application/x-ndjson: {schema: {type: string, description: One object per line.}}
          text/csv: {schema: {type: string, description: "A header row, then records."}}
          text/tab-separated-values: {schema: {type: string}}
          application/vnd.apache.parquet: {}
          application/avro: {}
          avro/binary: {}
          avro/bytes: {}
          application/octet-stream: {}
          application/x-www-form-urlencoded: {}
      responses:
        "200":
          description: Every record is in Kudu, or was dropped as the stream asks.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "202":
          description: Every record is durable; some are queued or waiting. With `lenient_status`, also in place of 207.
          headers: {Location: {$ref: "#/components/headers/Location"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "207":
          description: At least one record became a dead letter. Do not send the batch again.
          headers: {Location: {$ref: "#/components/headers/Location"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "422": {$ref: "#/components/responses/Refused"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/batches/{batch}:
    parameters:
      - $ref: "#/components/parameters/stream"
      - name: batch
        in: path
        required: true
        description: The `batch` of a receipt.
        schema: {type: string}
    get:
      operationId: getReceipt
      tags: [Records]
      x-role: read, or write for this stream
      summary: Look up a receipt
      description: Results are listed only if the write asked for them too.
      parameters:
        - name: wait
          in: query
          description: Wait until every verdict is final, for at most this long (10m at most).
          schema: {$ref: "#/components/schemas/Duration"}
        - $ref: "#/components/parameters/results"
      responses:
        "200":
          description: The receipt as it stands now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Receipt"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/flush:
    parameters:
      - $ref: "#/components/parameters/stream"
    post:
      operationId: flushStream
      tags: [Records]
      x-role: write for this stream
      summary: Write all that is queued, cluster-wide
      description: A paused stream answers 409.
      parameters:
        - name: wait
          in: query
          description: How long to wait for Kudu (10m at most).
          schema: {type: string, default: 30s}
      responses:
        "200":
          description: All that was queued is written.
          content: {application/json: {schema: {$ref: "#/components/schemas/Flushed"}}}
        "202":
          description: Some rows are still queued. With `lenient_status`, also in place of 207.
          content: {application/json: {schema: {$ref: "#/components/schemas/Flushed"}}}
        "207":
          description: Some rows failed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Flushed"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams:
    get:
      operationId: listStreams
      tags: [Streams]
      x-role: monitor
      summary: List the streams with their status
      description: Without a quorum it lists the streams last known.
      responses:
        "200":
          description: The streams, by name.
          content: {application/json: {schema: {$ref: "#/components/schemas/Streams"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /v1/streams/{stream}:
    parameters:
      - $ref: "#/components/parameters/stream"
    get:
      operationId: getStream
      tags: [Streams]
      x-role: monitor, or write for this stream
      summary: Show a stream
      responses:
        "200":
          description: The definition with its defaults spelled out, and the status.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    put:
      operationId: putStream
      tags: [Streams]
      x-role: admin
      summary: Make or change a stream
      description: The definition is checked against the live table. A change of table, routing or group is a 409, and so is a setting that some node is too old for.
      parameters:
        - name: dry_run
          in: query
          description: Make every check, change nothing, and say what would change.
          schema: {type: boolean, default: false}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Definition"}}}
      responses:
        "200":
          description: The stream existed, and status.applied says what has changed. A dry run answers with only that.
          content: {application/json: {schema: {oneOf: [{$ref: "#/components/schemas/Stream"}, {$ref: "#/components/schemas/Applied"}]}}}
        "201":
          description: The stream was made.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: deleteStream
      tags: [Streams]
      x-role: admin
      summary: Delete a stream
      description: Its table and dead letters stay. A delete that would drop records is a 409.
      parameters:
        - name: force
          in: query
          description: Drop any queued and waiting records.
          schema: {type: boolean, default: false}
      responses:
        "204":
          description: The stream is gone.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/preview:
    parameters:
      - $ref: "#/components/parameters/stream"
    post:
      operationId: previewStream
      tags: [Streams]
      x-role: admin
      summary: See the rows that a file would give
      description: >-
        Checks a definition as a PUT would, and converts the first 50 records of a file under it. The stream need not exist.
        Nothing is stored or written, so Kudu's own verdicts and sequence numbers are missing.
      parameters:
        - name: attr.
          in: query
          description: Request attributes. Each key is `attr.` and a name, which ignores case.
          schema: {type: object, additionalProperties: {type: string}}
          style: form
          explode: true
      requestBody:
        required: true
        description: The parts `definition`, in JSON, and `sample`, a file whose name or first bytes give its format.
        content:
          multipart/form-data: {}
      responses:
        "200":
          description: What the records would become.
          content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/pause:
    parameters:
      - $ref: "#/components/parameters/stream"
    post:
      operationId: pauseStream
      tags: [Streams]
      x-role: admin
      summary: Stop writing to Kudu
      description: Records are still accepted, until the queue is full.
      responses:
        "200":
          description: The stream, paused.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/resume:
    parameters:
      - $ref: "#/components/parameters/stream"
    post:
      operationId: resumeStream
      tags: [Streams]
      x-role: admin
      summary: Go on writing to Kudu
      description: It also ends a stop by `on_error`.
      responses:
        "200":
          description: The stream, running.
          content: {application/json: {schema: {$ref: "#/components/schemas/Stream"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/seek:
    parameters:
      - $ref: "#/components/parameters/stream"
    post:
      operationId: seekStream
      tags: [Streams]
      x-role: admin
      summary: Say where a Kafka source goes on
      description: It also starts a stopped partition. Messages that are read again are written again.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Seek"}}}
      responses:
        "200":
          description: Where each partition is read from now.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sought"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/groups:
    parameters:
      - $ref: "#/components/parameters/stream"
      - $ref: "#/components/parameters/groupTable"
    get:
      operationId: listGroups
      tags: [Groups]
      x-role: read
      summary: List order groups and counters
      parameters:
        - name: stalled
          in: query
          description: Only the groups in which records wait.
          schema: {type: boolean, default: false}
        - $ref: "#/components/parameters/page"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: A page of groups, by name.
          content: {application/json: {schema: {$ref: "#/components/schemas/Groups"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/groups/advance:
    parameters:
      - $ref: "#/components/parameters/stream"
      - $ref: "#/components/parameters/groupTable"
    post:
      operationId: advanceGroup
      tags: [Groups]
      x-role: admin
      summary: Give up a gap, or raise a counter
      description: >-
        Without `to`, an order group goes to its lowest waiting number. Under `batch_output` it gives up all that it lacks,
        and is written. Going back is a 409.
      requestBody:
        required: false
        content: {application/json: {schema: {$ref: "#/components/schemas/GroupChange"}}}
      responses:
        "200":
          description: The group afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/groups/reset:
    parameters:
      - $ref: "#/components/parameters/stream"
      - $ref: "#/components/parameters/groupTable"
    post:
      operationId: resetGroup
      tags: [Groups]
      x-role: admin
      summary: Set a group back, or forget it
      description: Without `to`, the group is forgotten.
      requestBody:
        required: false
        content: {application/json: {schema: {$ref: "#/components/schemas/GroupChange"}}}
      responses:
        "200":
          description: The group afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/groups/forget:
    parameters:
      - $ref: "#/components/parameters/stream"
      - $ref: "#/components/parameters/groupTable"
    post:
      operationId: forgetCounters
      tags: [Groups]
      x-role: admin
      summary: Drop sequence counters
      description: A group that returns is numbered from `sequence.start` again.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CounterChoice"}}}
      responses:
        "200":
          description: How many went.
          content: {application/json: {schema: {$ref: "#/components/schemas/Forgotten"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/dead-letters:
    parameters:
      - $ref: "#/components/parameters/stream"
    get:
      operationId: listDeadLetters
      tags: [Dead letters]
      x-role: read
      summary: List dead letters
      description: They outlive their stream, and then need the admin role.
      parameters:
        - $ref: "#/components/parameters/letterCode"
        - $ref: "#/components/parameters/letterColumn"
        - $ref: "#/components/parameters/letterTable"
        - $ref: "#/components/parameters/letterBatch"
        - $ref: "#/components/parameters/letterID"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/page"
        - {name: order, in: query, description: Which come first., schema: {type: string, enum: [oldest, newest], default: oldest}}
      responses:
        "200":
          description: A page of dead letters.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetters"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: purgeDeadLetters
      tags: [Dead letters]
      x-role: admin
      summary: Delete dead letters
      description: Without filters, all of the stream's.
      parameters:
        - $ref: "#/components/parameters/letterCode"
        - $ref: "#/components/parameters/letterColumn"
        - $ref: "#/components/parameters/letterTable"
        - $ref: "#/components/parameters/letterBatch"
        - $ref: "#/components/parameters/letterID"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/atMost"
        - {name: dry_run, in: query, description: Only count them., schema: {type: boolean, default: false}}
      responses:
        "200":
          description: How many were deleted.
          content: {application/json: {schema: {$ref: "#/components/schemas/Purged"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/dead-letters/causes:
    parameters:
      - $ref: "#/components/parameters/stream"
    get:
      operationId: listCauses
      tags: [Dead letters]
      x-role: read
      summary: Count dead letters by cause
      description: A cause is a table, a code and a column. As filters, these three pick its letters.
      parameters:
        - $ref: "#/components/parameters/letterCode"
        - $ref: "#/components/parameters/letterColumn"
        - $ref: "#/components/parameters/letterTable"
        - $ref: "#/components/parameters/letterBatch"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
      responses:
        "200":
          description: The causes.
          content: {application/json: {schema: {$ref: "#/components/schemas/Causes"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/streams/{stream}/dead-letters/replay:
    parameters:
      - $ref: "#/components/parameters/stream"
    post:
      operationId: replayDeadLetters
      tags: [Dead letters]
      x-role: admin
      summary: Write dead letters again
      description: >-
        Without filters, all of the stream's. A replayed record joins the tail of its partition, keeps its sequence number
        and does not wait for order. One that is still invalid keeps its dead letter, with today's reason; one that Kudu
        rejects gets a new one. One whose key may have been written since stays, and counts as superseded.
      parameters:
        - $ref: "#/components/parameters/letterCode"
        - $ref: "#/components/parameters/letterColumn"
        - $ref: "#/components/parameters/letterTable"
        - $ref: "#/components/parameters/letterBatch"
        - $ref: "#/components/parameters/letterID"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/atMost"
        - $ref: "#/components/parameters/operation"
        - {name: overwrite, in: query, description: Also write the superseded., schema: {type: boolean, default: false}}
        - name: dry_run
          in: query
          description: Change nothing. The records that would be sent are counted as queued, and 100 errors are listed at most.
          schema: {type: boolean, default: false}
      requestBody:
        required: false
        content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterChoice"}}}
      responses:
        "200":
          description: What became of the records.
          content: {application/json: {schema: {$ref: "#/components/schemas/Replayed"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tables:
    get:
      operationId: listTables
      tags: [Tables]
      x-role: read
      summary: List Kudu's tables
      description: Without the admin role, only those that a stream writes.
      responses:
        "200":
          description: Their names.
          content: {application/json: {schema: {$ref: "#/components/schemas/Tables"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "503": {$ref: "#/components/responses/Unavailable"}
    post:
      operationId: createTable
      tags: [Tables]
      x-role: admin
      summary: Make a table
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
      responses:
        "201":
          description: The table as Kudu describes it.
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tables/{table}:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      operationId: getTable
      tags: [Tables]
      x-role: read, or write for a stream of this table
      summary: Describe a table
      description: A table that no stream writes needs the admin role.
      responses:
        "200":
          description: Its columns.
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    delete:
      operationId: dropTable
      tags: [Tables]
      x-role: admin
      summary: Delete a table and its rows
      description: The dead-letter table, or one that a stream writes, is a 409.
      responses:
        "204":
          description: It is deleted.
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tables/{table}/alter:
    parameters:
      - $ref: "#/components/parameters/table"
    post:
      operationId: alterTable
      tags: [Tables]
      x-role: admin
      summary: Change a table's columns or name
      description: All of the change is made, or none. The dead-letter table is a 409.
      parameters:
        - {name: force, in: query, description: "Drop or rename although a stream writes the table, which is otherwise a 409.", schema: {type: boolean, default: false}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TableChange"}}}
      responses:
        "200":
          description: The table as Kudu describes it.
          content: {application/json: {schema: {$ref: "#/components/schemas/Table"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tables/{table}/ranges:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      operationId: listRanges
      tags: [Tables]
      x-role: read
      summary: List a table's range partitions
      description: A table that no stream writes needs the admin role.
      responses:
        "200":
          description: The ranges, in order.
          content: {application/json: {schema: {$ref: "#/components/schemas/Ranges"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
    post:
      operationId: changeRanges
      tags: [Tables]
      x-role: admin
      summary: Add and drop range partitions
      description: All of the change is made, or none. A dropped range takes its rows with it.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RangeChange"}}}
      responses:
        "200":
          description: The ranges after the change.
          content: {application/json: {schema: {$ref: "#/components/schemas/Ranges"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tables/{table}/count:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      operationId: countRows
      tags: [Tables]
      x-role: read
      summary: Count a table's rows
      description: A table that no stream writes needs the admin role.
      responses:
        "200":
          description: Kudu's own count.
          content: {application/json: {schema: {$ref: "#/components/schemas/Count"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/tables/{table}/rows:
    parameters:
      - $ref: "#/components/parameters/table"
    get:
      operationId: peekRows
      tags: [Tables]
      x-role: read
      summary: Show a table's first rows, or export all of them
      description: >-
        A table that no stream writes needs the admin role. Without `format`, more than 16 MiB of rows is a 400.
        An export is read at one instant, in key order. If it fails part of the way, the connection closes before the
        body's last chunk. A node sends four at a time.
      parameters:
        - {name: where, in: query, description: "Conditions that a row must all meet, such as `x >= 5`, `id IN (1, 2)` or `x IS NULL`.", schema: {type: array, items: {type: string}}}
        - {name: columns, in: query, description: "Names with commas between them. Default: all.", schema: {type: string}}
        - {name: format, in: query, description: Export every matching row., schema: {type: string, enum: [csv, jsonl]}}
        - {name: exact, in: query, description: "In CSV, text that a spreadsheet would run gets an apostrophe before it, unless this is set.", schema: {type: boolean}}
        - {name: limit, in: query, description: "Without `format`, 100 by default and 10000 at most.", schema: {type: integer, minimum: 1}}
      responses:
        "200":
          description: The rows.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Rows"}}
            application/x-ndjson: {schema: {type: string}}
            text/csv: {schema: {type: string}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/schemas:
    post:
      operationId: registerSchema
      tags: [Schemas]
      x-role: write
      summary: Register an Avro writer schema
      description: The id is the fingerprint. A schema that shares it with another but is read differently is a 409.
      parameters:
        - name: replace
          in: query
          description: Replace the schema that has this fingerprint. Needs the admin role.
          schema: {type: boolean, default: false}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/AvroSchema"}}}
      responses:
        "201":
          description: The schema is registered.
          headers: {Location: {$ref: "#/components/headers/Location"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/SchemaID"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/schemas/{id}:
    parameters:
      - name: id
        in: path
        required: true
        description: The id that registering gave.
        schema: {type: string}
    get:
      operationId: getSchema
      tags: [Schemas]
      x-role: read or write
      summary: Show a registered schema
      responses:
        "200":
          description: The schema.
          content: {application/json: {schema: {$ref: "#/components/schemas/AvroSchema"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/cluster:
    get:
      operationId: getCluster
      tags: [Cluster]
      x-role: monitor
      summary: Show nodes, roles and partitions
      description: It answers without a quorum too.
      responses:
        "200":
          description: This node's view.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /v1/cluster/doctor:
    get:
      operationId: getFindings
      tags: [Cluster]
      x-role: monitor
      summary: Say what is wrong, and what to type
      description: It answers without a quorum too.
      responses:
        "200":
          description: The findings; none if all is well.
          content: {application/json: {schema: {$ref: "#/components/schemas/Findings"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /v1/cluster/transfer:
    post:
      operationId: transferRole
      tags: [Cluster]
      x-role: admin
      summary: Move a role or a partition to another node
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Transfer"}}}
      responses:
        "200":
          description: The cluster afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "415": {$ref: "#/components/responses/Unsupported"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/cluster/nodes/{node}/drain:
    parameters:
      - $ref: "#/components/parameters/node"
    post:
      operationId: drainNode
      tags: [Cluster]
      x-role: admin
      summary: Move both roles and all partitions off a node
      responses:
        "200":
          description: The cluster afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/cluster/nodes/{node}/undrain:
    parameters:
      - $ref: "#/components/parameters/node"
    post:
      operationId: undrainNode
      tags: [Cluster]
      x-role: admin
      summary: Let a drained node own partitions again
      responses:
        "200":
          description: The cluster afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/cluster/nodes/{node}:
    parameters:
      - $ref: "#/components/parameters/node"
    delete:
      operationId: removeNode
      tags: [Cluster]
      x-role: admin
      summary: Remove a node from the cluster
      responses:
        "200":
          description: The cluster afterwards.
          content: {application/json: {schema: {$ref: "#/components/schemas/Cluster"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /v1/whoami:
    get:
      operationId: getCaller
      tags: [Node]
      x-role: monitor
      summary: Say whose token this is
      responses:
        "200":
          description: The token's entry in the tokens file.
          content: {application/json: {schema: {$ref: "#/components/schemas/Caller"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /livez:
    get:
      operationId: live
      tags: [Node]
      x-role: none
      security: []
      summary: Say that the process is alive
      responses:
        "200":
          description: It is.
          content: {text/plain: {schema: {type: string}}}

  /readyz:
    get:
      operationId: ready
      tags: [Node]
      x-role: none
      security: []
      summary: Say whether the node has a quorum and has caught up
      description: Kudu being down does not count, since the queue absorbs it.
      responses:
        "200":
          description: It has.
          content: {text/plain: {schema: {type: string}}}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      operationId: getMetrics
      tags: [Node]
      x-role: monitor
      summary: Show this node's Prometheus metrics
      responses:
        "200":
          description: The metrics.
          content: {text/plain: {schema: {type: string}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /debug/pprof/{profile}:
    parameters:
      - name: profile
        in: path
        required: true
        description: Such as heap, goroutine, profile or trace. Empty for a page that lists them.
        schema: {type: string}
    get:
      operationId: getProfile
      tags: [Node]
      x-role: admin
      summary: Take a profile with Go's pprof
      parameters:
        - name: seconds
          in: query
          description: How long to record.
          schema: {type: integer, minimum: 1}
        - name: debug
          in: query
          description: Above 0, answer in text.
          schema: {type: integer}
        - name: gc
          in: query
          description: Above 0, collect garbage before a heap profile.
          schema: {type: integer}
      responses:
        "200":
          description: The profile.
          content: {application/octet-stream: {}, text/plain: {}, text/html: {}}
        "400":
          description: A parameter is wrong.
          content: {text/plain: {schema: {type: string}}}
        "404":
          description: There is no such profile.
          content: {text/plain: {schema: {type: string}}}
        "500":
          description: A CPU profile or a trace is already being taken.
          content: {text/plain: {schema: {type: string}}}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}

  /:
    get:
      operationId: getConsole
      tags: [Node]
      x-role: none
      security: []
      summary: Open the console
      responses:
        "200":
          description: The page, which asks for a token if the node needs one.
          content: {text/html: {}}

  /console/{file}:
    parameters:
      - name: file
        in: path
        required: true
        description: Such as main.js.
        schema: {type: string}
    get:
      operationId: getConsoleFile
      tags: [Node]
      x-role: none
      security: []
      summary: Get one of the console's files
      responses:
        "200":
          description: The file.
          content: {text/javascript: {}, text/css: {}, text/html: {}, image/svg+xml: {}}
        "404": {$ref: "#/components/responses/NotFound"}

  /openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [Node]
      x-role: none
      security: []
      summary: Get this document
      responses:
        "200":
          description: The document.
          content: {application/yaml: {}}

  /openapi.json:
    get:
      operationId: getOpenAPIAsJSON
      tags: [Node]
      x-role: none
      security: []
      summary: Get this document as JSON
      responses:
        "200":
          description: The document.
          content: {application/json: {schema: {type: object}}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: A token from the node's --tokens-file.}

  parameters:
    stream:
      name: stream
      in: path
      required: true
      description: From 1 to 128 bytes of printable text without a slash.
      schema: {type: string, minLength: 1, maxLength: 128}
    table: {name: table, in: path, required: true, description: The table's name in Kudu., schema: {type: string}}
    node: {name: node, in: path, required: true, description: The node's id., schema: {type: string}}
    encoding:
      name: Content-Encoding
      in: header
      description: How the body is compressed.
      schema: {type: string, enum: [identity, gzip, x-gzip, zstd]}
    operation:
      name: operation
      in: query
      description: Use this operation in place of the stream's. A token without the admin role needs it in the stream's allow_operations.
      schema: {$ref: "#/components/schemas/Operation"}
    results:
      name: results
      in: query
      description: With all, the receipt lists every record.
      schema: {type: string, enum: [errors, all], default: errors}
    page:
      name: limit
      in: query
      description: How many to list at most.
      schema: {type: integer, minimum: 1, maximum: 10000, default: 100}
    atMost:
      name: limit
      in: query
      description: Stop after this many. Without it there is no limit.
      schema: {type: integer, minimum: 1, maximum: 10000}
    after: {name: after, in: query, description: The `next` of the page before., schema: {type: string}}
    groupTable: {name: table, in: query, description: "In a stream of many tables, the one whose groups are meant.", schema: {type: string}}
    letterCode: {name: code, in: query, description: Only dead letters with this code., schema: {type: string, minLength: 1}}
    letterColumn: {name: column, in: query, description: "Only dead letters that blame this column or, if it is empty, none.", schema: {type: string}, allowEmptyValue: true}
    letterTable: {name: table, in: query, description: "Only the dead letters of this table of a many-table stream or, if it is empty, of none.", schema: {type: string}, allowEmptyValue: true}
    letterBatch: {name: batch, in: query, description: Only dead letters of this batch., schema: {type: string, minLength: 1}}
    letterID:
      name: id
      in: query
      description: Only the dead letters with these ids.
      schema: {type: array, items: {type: string, minLength: 1}}
    since: {name: since, in: query, description: Only dead letters from this time on., schema: {type: string, format: date-time}}
    until: {name: until, in: query, description: Only dead letters before this time., schema: {type: string, format: date-time}}

  headers:
    Location: {description: The path to GET it from. A dry run has none., schema: {type: string}}

  responses:
    BadRequest:
      description: A parameter is unknown or wrong, or the body is broken or cut off. Nothing was accepted.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unauthorized:
      description: The token is missing or unknown.
      headers:
        WWW-Authenticate: {required: true, description: The scheme to use., schema: {type: string, const: Bearer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Forbidden:
      description: The token lacks the role, the stream does not allow the operation, or the request came from another site's page.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    NotFound:
      description: What the request names does not exist.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    TooSlow:
      description: The body arrived too slowly. Nothing was accepted.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Conflict:
      description: The present state does not allow it.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    TooLarge:
      description: The body passes a limit. Nothing was accepted.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unsupported:
      description: The body's type or encoding is not supported. Nothing was accepted.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Refused:
      description: The stream rejects requests with an invalid record, or the key was used with another body. Nothing was accepted.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Unavailable:
      description: >-
        The gateway is full, has no quorum, or needs Kudu for this and cannot reach it. Parts of a write may have been
        accepted, so send it again with the problem's `batch` as the Idempotency-Key.
      headers:
        Retry-After: {required: true, description: Seconds to wait., schema: {type: integer}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    Problem:
      type: object
      description: An error of the whole request (RFC 9457).
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: The cause and the remedy.}
        batch: {type: string, description: "With a write's 503, the key to send it again with."}
        errors: {type: array, items: {$ref: "#/components/schemas/RecordError"}, description: "With a 422, the invalid records."}

    Duration: {type: [string, integer], maximum: 0, minimum: 0, description: "Such as 200ms, 5s or 10m. Only 0 needs no unit."}
    Template:
      type: [string, integer]
      description: Text in which ${name} is the request's attribute of that name or, without one, the record's field.
    Operation:
      type: string
      enum: [insert, insert_ignore, upsert, upsert_ignore, update, update_ignore, delete, delete_ignore]
    Code:
      type: string
      description: Why a record failed. Codes are stable.
      enum:
        - already_present
        - not_found
        - invalid_value
        - invalid_record
        - invalid_operation
        - immutable_column
        - missing_column
        - unknown_field
        - no_table
        - no_tablet
        - rejected
        - invalid_group
        - invalid_order
        - above_maximum
        - wait_timeout
        - skipped
        - unconfirmed
        - unreadable_message

    Counts:
      type: object
      description: Where records are. `received` is the sum of the next six.
      required: [received, written, failed, skipped, unconfirmed, queued, waiting, overtook]
      properties:
        received: {type: integer}
        written: {type: integer, description: In Kudu.}
        failed: {type: integer, description: Became dead letters.}
        skipped: {type: integer, description: "Late or repeated order numbers, and tombstones."}
        unconfirmed: {type: integer, description: May or may not be in Kudu.}
        queued: {type: integer, description: "Durable, and on their way to Kudu."}
        waiting: {type: integer, description: "Durable, and waiting for their turn."}
        overtook: {type: integer, description: How many of them all passed a gap.}
    Receipt:
      allOf:
        - $ref: "#/components/schemas/Counts"
        - type: object
          required: [batch, errors]
          properties:
            batch: {type: string, description: "The Idempotency-Key, or an id that the gateway made."}
            errors: {type: array, items: {$ref: "#/components/schemas/RecordError"}}
            results: {type: array, items: {$ref: "#/components/schemas/Result"}, description: With results=all.}
            dry_run: {type: boolean}
    RecordError:
      type: object
      required: [index, code, message]
      properties:
        batch: {type: string, description: Only where errors of several batches are listed.}
        index: {type: integer, description: "The record's place in its request, from 0."}
        table: {type: string, description: In a stream of many tables.}
        code: {$ref: "#/components/schemas/Code"}
        column: {type: string, description: Where one is to blame.}
        message: {type: string}
    Result:
      type: object
      required: [index, status]
      properties:
        index: {type: integer}
        status: {type: string, enum: [written, failed, skipped, unconfirmed, queued, waiting]}
        sequence: {type: integer, format: int64, description: The number that the gateway gave it.}
        overtook: {type: boolean}
    Flushed:
      type: object
      required: [written, failed, queued, errors]
      properties:
        written: {type: integer}
        failed: {type: integer}
        queued: {type: integer, description: Still not written when the wait ended.}
        errors: {type: array, items: {$ref: "#/components/schemas/RecordError"}}

    Definition:
      type: object
      description: A stream's settings. It also takes `name` and `status`, so that what GET answers can be edited and put back.
      required: [table]
      additionalProperties: false
      examples: [{table: orders}]
      properties:
        name: {type: string, description: "If given, it must be the name in the path."}
        status: {$ref: "#/components/schemas/StreamStatus", description: Ignored in a request.}
        table: {type: string, minLength: 1, description: "The Kudu table, or a template that begins with fixed text. Fixed for the stream's life, unless it is renamed."}
        tables:
          type: object
          additionalProperties: false
          description: For a template in table.
          properties:
            create: {type: boolean, default: false, description: "Make a missing table from its first record's schema, and add columns for new fields."}
            key: {type: array, items: {type: string}, description: The key of a table that is made from records which bring none.}
            keys: {type: object, additionalProperties: {type: array, items: {type: string}}, description: "The same for single tables, each named without the template's first text."}
            max: {type: integer, minimum: 1, maximum: 4096, default: 256, description: The most tables that the stream writes.}
        operation: {$ref: "#/components/schemas/Operation", default: insert, description: What each record does to the table.}
        allow_operations:
          type: array
          items: {$ref: "#/components/schemas/Operation"}
          description: What a write token may choose with ?operation=, besides the stream's own. Needs format version 2.
        operation_field: {type: string, description: "The field that holds each record's operation, by name or as c, r, u or d."}
        envelope: {type: string, enum: [debezium, connect], description: "The records are change events, or plain records inside Kafka Connect's schema and payload."}
        debezium:
          type: object
          additionalProperties: false
          properties:
            source_tables: {type: array, items: {type: string}, description: "Patterns such as public.orders_*. Without any, the stream keeps to the table of its first row."}
        records_path: {type: string, description: Where the records are inside a JSON body.}
        columns:
          type: object
          additionalProperties: {type: string}
          description: Maps a column to a field's path. Other fields match columns by name, ignoring case.
        set:
          type: object
          description: Maps a column to a constant, a template or an expression in CEL.
          additionalProperties:
            oneOf:
              - {type: [string, number, boolean]}
              - {type: object, additionalProperties: false, required: [expr], properties: {expr: {type: string}}}
        where: {type: string, description: An expression in CEL. Records for which it is false count as skipped.}
        nulls: {type: array, items: {type: string}, description: Text that is null in a column that is not text.}
        read:
          type: object
          description: Maps a column to how its values are written.
          additionalProperties:
            type: object
            additionalProperties: false
            properties:
              format: {type: string, description: "Of a date or time, as for strftime."}
              unit: {type: string, enum: [d, s, ms, us, ns], description: Of a date or time that is a bare number.}
              encoding: {type: string, enum: [hex, base64], description: Of binary data.}
        json:
          type: object
          additionalProperties: false
          properties:
            unions: {type: string, enum: [wrapped, plain], description: "Whether an object that holds only a type's name is a union in Avro's JSON form. Without it, one is refused."}
        routing:
          type: object
          additionalProperties: false
          description: Which partition takes a record. Fixed for the stream's life.
          properties:
            strategy: {type: string, enum: [by_key, single_node, round_robin], default: by_key}
            key:
              type: array
              items: {type: string, minLength: 1}
              description: Fields or attributes, for by_key. Without it, the stream's group or else the primary key.
        sequence:
          type: object
          additionalProperties: false
          description: The gateway numbers the records.
          required: [column]
          properties:
            column: {type: string, minLength: 1, description: The column that takes the numbers.}
            group: {$ref: "#/components/schemas/Template", description: "A counter for each value; without it, one for the stream."}
            start: {type: integer, format: int64, default: 1, description: The first number.}
        enforce_order:
          type: object
          additionalProperties: false
          description: The producer numbers the records, and each waits for its turn.
          required: [order]
          properties:
            group: {$ref: "#/components/schemas/Template", description: "An order for each value; without it, one for the stream."}
            order: {type: string, minLength: 1, description: The field or attribute that holds the number.}
            initial: {$ref: "#/components/schemas/Template", default: 0, description: A group's first number.}
            maximum: {$ref: "#/components/schemas/Template", description: A group's last number.}
            wait_timeout: {$ref: "#/components/schemas/Duration", default: 10m, description: How long a record waits behind a gap.}
            inactive_timeout: {$ref: "#/components/schemas/Duration", default: 30m, description: When an idle group is forgotten; 0 is never.}
            on_timeout: {type: string, enum: [overtake, fail, hold], default: overtake}
            on_skipped: {type: string, enum: [dead_letter, drop], default: dead_letter, description: For a number already passed.}
        flush:
          type: object
          additionalProperties: false
          properties:
            mode: {type: string, enum: [AUTO_FLUSH_SYNC, AUTO_FLUSH_BACKGROUND, MANUAL_FLUSH], default: AUTO_FLUSH_SYNC}
            batch_size: {type: integer, minimum: 1, maximum: 1000000, default: 10000, description: Most rows in a flush.}
            interval: {$ref: "#/components/schemas/Duration", default: 200ms, description: Between background flushes.}
            max_wait: {$ref: "#/components/schemas/Duration", default: 4s, description: After this a sync write is answered with 202.}
        concurrency: {type: string, enum: [unbounded, single_request_per_node, single_batch_per_node], default: unbounded}
        concurrent_tasks: {type: integer, minimum: 0, default: 0, description: Most flushes in flight on a node; 0 is no cap.}
        outbound: {type: string, enum: [stream_when_available, batch_output], default: stream_when_available}
        on_invalid: {type: string, enum: [dead_letter, reject], default: dead_letter, description: "With reject, one invalid record refuses the request."}
        on_error: {type: string, enum: [continue, pause], default: continue, description: What a partition does after Kudu rejects a row.}
        on_no_tablet: {type: string, enum: [dead_letter, wait], default: dead_letter, description: For a row that no range partition covers.}
        ranges:
          type: object
          additionalProperties: false
          description: Has the gateway add and drop the table's range partitions, in timestamps.zone.
          properties:
            every: {type: string, description: "Required. The length of a range, such as 6h, 1d or month."}
            ahead: {type: integer, minimum: 1, maximum: 366, default: 3, description: Ranges kept ready after the present one.}
            keep: {type: string, description: "How long rows stay, such as 90d. Without it, no range is dropped."}
            late: {type: string, description: "How old a row may be and still get a range. Without it keep, or else 366 ranges and at most 20 years."}
        unknown_fields: {type: string, enum: [fail, ignore, add_columns], default: fail, description: For a field without a column.}
        ignore_nulls: {type: boolean, default: false, description: Treat a null as a field left out.}
        timestamps:
          type: object
          additionalProperties: false
          properties:
            unit: {type: string, enum: [s, ms, us, ns], description: "Of bare numbers, which are refused without it."}
            zone: {type: string, description: "Of text without an offset, which is otherwise UTC."}
            truncate: {type: boolean, default: false, description: "Drop digits below a microsecond, which are otherwise refused."}
            infinity: {type: string, enum: [clamp], description: "Store infinity as the first or last time that Kudu holds. It is otherwise refused."}
        csv:
          type: object
          additionalProperties: false
          properties:
            delimiter: {type: string, description: "Without it, found from the header."}
            "null": {type: string, description: The text that stands for null.}
            columns: {type: array, items: {type: string}, description: "The fields, for bodies without a header row."}
            encoding: {type: string, description: Such as euc-kr.}
            quote: {type: string, enum: [none, double], description: "With none, a double quote is a character like any other. With double, it quotes in every file."}
            escape: {type: string, enum: [backslash], description: "A backslash escapes the next character, as in the exports of MySQL, PostgreSQL and ClickHouse."}
            decimal: {type: string, description: "The decimal mark, a comma or a point. The other then separates thousands."}
        schema_registry: {type: string, description: "The registry's URL, for Confluent framing. Replies hide its password."}
        idempotency: {type: string, enum: [header, body_hash], default: header, description: What tells a repeated request.}
        dedupe_window: {$ref: "#/components/schemas/Duration", default: 15m, description: How long a repeat is recognized; at least 1s.}
        max_queue_bytes: {type: [string, integer], default: 1PiB, description: "For each partition; at least 1KiB. The default leaves the bound to --max-disk."}
        lenient_status: {type: boolean, default: false, description: Answer 202 in place of 207.}
        source:
          type: object
          additionalProperties: false
          description: A directory whose files the primary loads, or Kafka's topics. It has directory or kafka.
          properties:
            directory: {type: string, minLength: 1, description: It must lie under --source-root.}
            pattern: {type: string, default: "*", description: Which file names to load.}
            recursive: {type: boolean, default: false, description: "Also read subdirectories. A folder such as dt=2026-01-31 gives the attribute dt."}
            every: {$ref: "#/components/schemas/Duration", default: 5s, description: How often to look.}
            min_age: {$ref: "#/components/schemas/Duration", default: 10s, description: How long a file must be unchanged.}
            after: {type: string, enum: [keep, move, delete], default: keep, description: What becomes of a loaded file.}
            kafka:
              type: object
              additionalProperties: false
              description: Topics that the nodes read. It needs topics or topic_pattern.
              required: [brokers]
              properties:
                brokers: {type: array, items: {type: string}, description: "Each is HOST:PORT."}
                topics: {type: array, items: {type: string}}
                topic_pattern: {type: string, description: A regular expression for a topic's whole name.}
                start: {type: string, default: earliest, description: "Or latest, or a time. Partitions that appear later are read from their start."}
                content_type: {type: string, description: "Of the values. By default Avro or JSON, by the first bytes."}
                on_tombstone: {type: string, enum: [skip, delete], default: skip, description: What a message without a value does.}
                credentials: {type: string, description: A name in each node's --kafka-credentials file.}
                consumer_group: {type: string, description: "Is told the offsets, for Kafka's own tools. By default kudu-gateway.STREAM."}
    Stream:
      allOf:
        - $ref: "#/components/schemas/Definition"
        - {type: object, required: [name, status]}
    Streams:
      type: object
      required: [streams]
      properties:
        streams: {type: array, items: {$ref: "#/components/schemas/Stream"}}
    Stats:
      type: object
      description: The sum over the cluster's partitions.
      required: [records, queued_bytes, waiting_bytes, dead_letters_queued, groups, oldest_seconds, flushes, flush_seconds]
      properties:
        records: {$ref: "#/components/schemas/Counts", description: Since the stream was made.}
        replayed: {type: integer, description: Dead letters that were sent again. `records` counts each of them a second time.}
        queued_bytes: {type: integer}
        spilled_bytes: {type: integer, description: The part of queued_bytes that is on disk.}
        waiting_bytes: {type: integer}
        dead_letters_queued: {type: integer, description: Not yet in the dead-letter table.}
        groups: {type: integer}
        oldest_seconds: {type: number, description: The age of the oldest queued record.}
        flushes: {type: integer, description: Since each partition last changed its owner.}
        flush_seconds: {type: number, description: What those flushes took.}
        stall: {type: string, description: "Why the stream cannot write. The monitor role sees only that there is a reason, here and in the source."}
        budgets:
          type: object
          description: Each partition has its own, and these are the fullest.
          required: [queue, waiting, receipts, groups, memory]
          properties:
            queue: {$ref: "#/components/schemas/Budget", description: "Rows and dead letters not yet in Kudu, against max_queue_bytes."}
            waiting: {$ref: "#/components/schemas/Budget", description: Records that wait for their turn.}
            receipts: {$ref: "#/components/schemas/Budget", description: "Receipts in memory, and the index of those on disk."}
            groups: {$ref: "#/components/schemas/Budget", description: Order groups and counters.}
            memory: {$ref: "#/components/schemas/Budget", description: "All that the stream holds in memory, against its share and what other streams leave."}
    TableStatus:
      allOf:
        - $ref: "#/components/schemas/Stats"
        - {type: object, required: [table], properties: {table: {type: string}}}
    Applied:
      type: object
      required: [result, changes]
      properties:
        result: {type: string, enum: [created, changed, unchanged]}
        changes:
          type: array
          description: Empty unless the result is changed. Secrets are masked, so both values can be equal.
          items:
            type: object
            required: [setting]
            properties:
              setting: {type: string, examples: [flush.mode]}
              from: {description: Absent if it was not set.}
              to: {description: Absent if it is no longer set.}
    Health:
      type: object
      required: [state, findings, refused]
      properties:
        state: {type: string, enum: [refusing, stalled, unknown, paused, warning, running], description: The worst that a finding gives it; these are in that order.}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}, description: "The doctor's for this stream, worst first."}
        refused:
          type: object
          description: Writes that got an error from the nodes that are up, since each started.
          required: [rejected, unavailable]
          properties:
            rejected: {type: integer, description: 4xx answers.}
            unavailable: {type: integer, description: 503 answers.}
            last:
              type: object
              required: [time, status, reason]
              properties:
                time: {type: string, format: date-time}
                status: {type: integer}
                reason: {type: string, description: The monitor role does not see it.}
    StreamStatus:
      type: object
      allOf: [{$ref: "#/components/schemas/Stats"}]
      required: [id, paused, health]
      properties:
        id: {type: string, description: Differs from that of any earlier stream of the name.}
        paused: {type: boolean}
        health: {$ref: "#/components/schemas/Health"}
        applied: {$ref: "#/components/schemas/Applied", description: Only in the answer to a PUT.}
        tables: {type: array, items: {$ref: "#/components/schemas/TableStatus"}, description: "Of a stream of many tables, whose own figures sum these and the records that picked none."}
        unreachable_partitions: {type: array, items: {type: integer}, description: "They did not answer, and are not counted."}
        source:
          type: object
          description: A directory has the counts of files. Kafka has consumer_group, and the rest once it has been reached.
          properties:
            file: {type: string, description: The file being loaded.}
            files_loaded: {type: integer}
            files_set_aside: {type: integer}
            last_set_aside: {type: string, description: "The last such file, and the reason."}
            error: {type: string, description: What holds the source up.}
            lag: {type: integer, description: Kafka's offsets that are not yet accepted.}
            consumer_group: {type: string}
            partitions: {type: array, items: {$ref: "#/components/schemas/KafkaPartition"}}

    KafkaPartition:
      type: object
      required: [topic, partition, state, offset, end, lag]
      properties:
        topic: {type: string}
        partition: {type: integer}
        node: {type: string, description: The node that reads it.}
        state: {type: string, enum: [reading, held_back, waiting, stopped], description: "One is held back until the stream has room. A waiting one goes on by itself. A stopped one needs a seek."}
        offset: {type: integer, description: The next to be accepted.}
        end: {type: integer, description: The last stable offset.}
        lag: {type: integer}
        error: {type: string, description: Why it waits or has stopped.}

    Seek:
      type: object
      required: [topic, to]
      additionalProperties: false
      properties:
        topic: {type: string}
        partition: {type: integer, description: "Without it, all of the topic's."}
        to: {type: string, description: "An offset, earliest, latest, or a time."}

    Sought:
      type: object
      required: [partitions]
      properties:
        partitions:
          type: array
          items:
            type: object
            required: [topic, partition, offset]
            properties:
              topic: {type: string}
              partition: {type: integer}
              offset: {type: integer}

    Budget:
      type: object
      description: Requests get a 503 once it is used up.
      required: [used_bytes, limit_bytes]
      properties:
        used_bytes: {type: integer}
        limit_bytes: {type: integer}

    Group:
      type: object
      description: An order group, a counter, or both.
      required: [group, partition, waiting]
      properties:
        group: {type: string, description: Empty if the whole stream is one group.}
        partition: {type: integer}
        expected: {type: integer, format: int64, description: The order number whose turn it is.}
        maximum: {type: integer, format: int64}
        closed: {type: boolean, description: Its last number has passed.}
        waiting: {type: integer}
        lowest_waiting: {type: integer, format: int64}
        waiting_since: {type: string, format: date-time}
        next_sequence: {type: integer, format: int64}
    Groups:
      type: object
      required: [groups]
      properties:
        groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
        next: {type: string, description: The `after` of the next page; absent on the last.}
    GroupChange:
      type: object
      additionalProperties: false
      properties:
        group: {type: string, description: Left out only if the whole stream is one group.}
        to: {type: integer, format: int64, description: "The number to expect, or to give out, next."}
        counter: {type: boolean, description: Change the sequence counter of a stream that has enforce_order too.}

    CounterChoice:
      type: object
      additionalProperties: false
      description: One of the two.
      properties:
        group: {type: string}
        idle: {type: string, description: "Chooses all counters that have been unused this long, such as 24h."}
    Forgotten:
      type: object
      required: [forgotten]
      properties:
        forgotten: {type: integer}

    DeadLetter:
      type: object
      required: [id, batch, index, code, message, record, time]
      properties:
        id: {type: string}
        batch: {type: string}
        index: {type: integer}
        table: {type: string, description: Of a many-table stream.}
        code: {$ref: "#/components/schemas/Code"}
        column: {type: string}
        message: {type: string}
        operation: {type: string}
        group: {type: string}
        sequence: {type: integer, format: int64}
        record: {description: "The record, as any JSON value."}
        time: {type: string, format: date-time}
    DeadLetters:
      type: object
      required: [dead_letters]
      properties:
        dead_letters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        next: {type: string, description: The `after` of the next page; absent on the last.}
    Causes:
      type: object
      required: [causes, total]
      properties:
        total: {type: integer, description: "Dead letters, of these causes and any others."}
        causes:
          type: array
          description: The 100 commonest, the latest first.
          items:
            type: object
            required: [code, message, count, oldest, newest]
            properties:
              table: {type: string, description: Of a many-table stream.}
              code: {$ref: "#/components/schemas/Code"}
              column: {type: string}
              message: {type: string, description: Of the newest letter.}
              count: {type: integer}
              oldest: {type: string, format: date-time}
              newest: {type: string, format: date-time}
    DeadLetterChoice:
      type: object
      additionalProperties: false
      description: Each key overrides the query's filter.
      properties:
        ids: {type: array, items: {type: string}}
        code: {type: string}
        batch: {type: string}
        record: {type: object, description: "A correction: it is sent in place of the record of the one letter in `ids`."}
    Replayed:
      allOf:
        - $ref: "#/components/schemas/Counts"
        - type: object
          required: [replayed, superseded, errors]
          properties:
            superseded: {type: integer, description: "Left as they are, and in none of the other counts."}
            replayed: {type: integer, description: "Accepted again, and their dead letters deleted."}
            errors: {type: array, items: {$ref: "#/components/schemas/RecordError"}}
            dry_run: {type: boolean}
    Purged:
      type: object
      required: [purged]
      properties:
        purged: {type: integer}
        dry_run: {type: boolean}

    Preview:
      type: object
      required: [records, more]
      properties:
        more: {type: boolean, description: The file goes on.}
        records:
          type: array
          description: Each has a row or an error, or neither if it would be skipped. A change of key is listed twice.
          items:
            type: object
            required: [index]
            properties:
              index: {type: integer}
              table: {type: string, description: Of a many-table stream.}
              operation: {$ref: "#/components/schemas/Operation"}
              row: {type: object, description: The columns that would be set.}
              error:
                type: object
                required: [code, message]
                properties:
                  code: {$ref: "#/components/schemas/Code"}
                  column: {type: string}
                  message: {type: string}
    Caller:
      type: object
      required: [name, roles]
      properties:
        name: {type: string}
        roles: {type: array, items: {type: string, enum: [write, monitor, read, admin]}}
        streams: {type: array, items: {type: string}, description: "That the write role covers; without it, all."}
        anonymous: {type: boolean, description: "The node has no tokens, so everyone is an admin."}

    Table:
      type: object
      required: [name, columns]
      properties:
        name: {type: string}
        columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
        buckets: {type: integer, minimum: 0, default: 4, description: A new table's key is hashed into this many tablets.}
        replicas: {type: integer, minimum: 0, description: "Of a new table; without it, Kudu's default."}
        range_column: {type: string, description: A key column by whose ranges a new table is partitioned too.}
        ranges: {type: array, items: {$ref: "#/components/schemas/Range"}, description: "Of a new table. Without any, a time or date column has none."}
    Column:
      type: object
      required: [name, type]
      properties:
        name: {type: string}
        type:
          type: string
          description: Kudu's name for the type, in any letter case.
          examples: [BOOL, INT8, INT16, INT32, INT64, FLOAT, DOUBLE, STRING, BINARY, UNIXTIME_MICROS, DATE, DECIMAL, VARCHAR]
        key: {type: boolean}
        nullable: {type: boolean}
        immutable: {type: boolean}
        auto_increment: {type: boolean}
        precision: {type: integer, description: Of a DECIMAL.}
        scale: {type: integer, description: Of a DECIMAL.}
        length: {type: integer, description: Of a VARCHAR.}
        default: {description: "A value, as in a record."}
    TableChange:
      type: object
      description: The steps are made in this order.
      properties:
        set_defaults: {type: object, additionalProperties: {description: "A value, as in a record."}}
        drop_defaults: {type: array, items: {type: string}}
        drop_columns: {type: array, items: {type: string}}
        rename_columns: {type: array, items: {type: object, required: [from, to], properties: {from: {type: string}, to: {type: string}}}}
        add_columns: {type: array, items: {$ref: "#/components/schemas/Column"}}
        rename: {type: string, description: The table's new name.}
    Range:
      type: object
      description: A bound is a value as in a record, or an array of them for several range columns. It is left out where there is none.
      properties:
        from: {description: The lowest value.}
        to: {description: The first value past the range.}
    Ranges:
      type: object
      required: [columns, ranges]
      properties:
        columns: {type: array, items: {type: string}}
        ranges: {type: array, items: {$ref: "#/components/schemas/Range"}}
        kept_by: {type: string, description: The stream that keeps the table's rows the longest.}
        keep: {type: string, description: "That stream's ranges.keep. Without it, no range is dropped."}
    RangeChange:
      type: object
      properties:
        drop: {type: array, items: {$ref: "#/components/schemas/Range"}}
        add: {type: array, items: {$ref: "#/components/schemas/Range"}}
    Count:
      type: object
      required: [count]
      properties:
        count: {type: integer}
    Tables:
      type: object
      required: [tables]
      properties:
        tables: {type: array, items: {type: string}}
    Rows:
      type: object
      required: [rows]
      properties:
        rows: {type: array, items: {type: object}}

    AvroSchema: {type: [object, array, string], description: An Avro schema.}
    SchemaID:
      type: object
      required: [id]
      properties:
        id: {type: string}

    Cluster:
      type: object
      required: [id, node, quorum, coordinator, primary, version, nodes, partitions]
      properties:
        id: {type: string, description: Empty until the node has founded or joined a cluster.}
        node: {type: string, description: The node that answered.}
        quorum: {type: boolean, description: "There is a coordinator, and every partition has an owner."}
        coordinator: {type: string, description: Empty while there is none.}
        primary: {type: string, description: Empty while there is none.}
        version: {type: integer, description: The format version in use. It rises once every member knows a higher one.}
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        partitions: {type: array, items: {$ref: "#/components/schemas/Partition"}}
        request_memory: {$ref: "#/components/schemas/Budget", description: What requests under way have claimed on the node that answered.}
    Node:
      type: object
      required: [id, address, state, reachable, drained, primary, coordinator, voter, owns, lag]
      properties:
        id: {type: string}
        address: {type: string, description: Its cluster address.}
        url: {type: string, description: Its HTTP API.}
        state: {type: string, enum: [up, joining, draining, drained, leaving, unreachable]}
        reachable: {type: boolean, description: "It answered, whatever its state."}
        drained: {type: boolean, description: "It was asked to drain, whatever its state."}
        primary: {type: boolean}
        coordinator: {type: boolean}
        voter: {type: boolean, description: It votes in the coordinator's election.}
        owns: {type: array, items: {type: integer}, description: Partitions.}
        lag: {type: integer, description: The most log entries that any of its replicas is behind.}
        version: {type: integer, description: The highest format version that it knew when it last answered. Absent if it has not.}
        disk:
          type: object
          description: Absent for a node that does not answer.
          required: [state, used_bytes, limit_bytes, free_bytes, volume_bytes]
          properties:
            state: {type: string, enum: [ok, tight, full], description: "When tight, streams with a backlog on disk are refused; when full, all are."}
            used_bytes: {type: integer, description: By the data directory.}
            limit_bytes: {type: integer, description: --max-disk.}
            free_bytes: {type: integer, description: On its volume.}
            volume_bytes: {type: integer}
    Partition:
      type: object
      required: [id, owner, replicas, term]
      properties:
        id: {type: integer}
        owner: {type: string, description: Empty while there is none.}
        replicas: {type: array, items: {type: string}}
        term: {type: integer, description: It rises with every election.}
        lag: {type: object, additionalProperties: {type: integer}, description: "Log entries behind, for each replica that answered."}
    Transfer:
      type: object
      additionalProperties: false
      required: [role]
      properties:
        role: {type: string, enum: [primary, coordinator, partition]}
        partition: {type: integer, minimum: 0, description: "Needed with the role partition, and refused with the others."}
        to: {type: string, description: "A node's id; without it, any other node."}
    Finding:
      type: object
      required: [code, severity, problem, remedy]
      properties:
        code: {type: string, examples: [lost_majority, unreachable_address, kudu_unreachable]}
        severity: {type: string, enum: [error, warning, note], description: "With an error, records are refused or do not move. With a note, nothing is wrong."}
        node: {type: string, description: "The node concerned, if one is."}
        stream: {type: string}
        table: {type: string, description: Which of a stream's many tables.}
        problem: {type: string}
        remedy: {type: string, description: What to do next. Commands stand in backquotes.}
    Findings:
      type: object
      required: [findings]
      properties:
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
