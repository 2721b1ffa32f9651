# docs/api.md is the guide to these routes. tests/e2e/test_openapi.py compares this file with the server's table of
# routes, sends each route's example, and checks the answer against its schema.
openapi: 3.1.0
info:
  title: Gangway
  version: 0.2.0
  description: >-
    Served on the Unix socket $GANGWAY_HOME/api.sock, where the caller is known from the socket, and by the portal to
    its sessions. Memory is in MiB, and times are Unix seconds.

paths:
  /v1:
    get:
      summary: List the routes
      responses:
        "200":
          description: Every route that this server has
          content:
            application/json:
              schema:
                required: [routes]
                properties:
                  routes:
                    type: array
                    items:
                      required: [method, path]
                      properties: {method: {type: string}, path: {type: string}}
        default: &error {$ref: "#/components/responses/Error"}

  /v1/cluster-ids:
    post:
      summary: Reserve a cluster id
      responses:
        "200":
          description: The id, which lasts as long as this negotiator
          content:
            application/json:
              schema: {required: [cluster], properties: {cluster: {type: integer}}}
        default: *error

  /v1/clusters:
    post:
      summary: Queue a cluster of jobs
      requestBody:
        content:
          application/json:
            schema:
              oneOf: [{required: [spec]}, {required: [cluster]}]
              properties:
                spec: {$ref: "#/components/schemas/Spec"}
                cluster: {$ref: "#/components/schemas/Cluster"}
                token: {type: string, maxLength: 200, description: A repeat with the same token queues nothing}
            example:
              cluster:
                id: 0
                rows: 2
                common: {JobUniverse: 5, Cmd: /bin/echo, Iwd: /tmp, RequestCpus: 1}
                columns: {Arguments: ['"one"', '"two"']}
                inherited: [PATH=/usr/bin]
                environments: []
              token: 5f1c0a7e
      responses:
        "200":
          description: The jobs are on disk
          content:
            application/json:
              schema:
                required: [cluster, jobs, warnings]
                properties:
                  cluster: {type: integer}
                  jobs: {type: integer}
                  warnings: &strings {type: array, items: {type: string}}
        default: *error

  /v1/submissions:
    post:
      summary: Have the caller's submit host run `gangway run --detach`, `batch` or `submit` in the caller's name
      description: One at a time for each user, for at most 20 s, with at most 1 MiB of request. Its complaint is a 400
      requestBody:
        content:
          application/json:
            schema:
              required: [command, directory]
              properties:
                command: {enum: [run, batch, submit]}
                arguments: *strings
                input: {type: string, description: Its standard input}
                directory: {type: string}
                environment: *strings
                umask: {type: integer}
            example: {command: submit, arguments: ["-"], input: "executable = /bin/true\nqueue", directory: /tmp}
      responses:
        "200":
          description: What the command prints with --json. With --estimate that is the answer of /v1/estimates
          content:
            application/json:
              schema:
                required: [messages]
                properties:
                  cluster: {type: integer}
                  jobs: {type: integer}
                  warnings: *strings
                  messages: {type: string, description: "Its standard error, which has those warnings and others"}
        default: *error

  /v1/estimates:
    post:
      summary: Say when a cluster's first job would start, and queue nothing
      requestBody:
        content:
          application/json:
            schema:
              oneOf: [{required: [spec]}, {required: [cluster]}]
              properties:
                spec: {$ref: "#/components/schemas/Spec"}
                cluster: {$ref: "#/components/schemas/Cluster"}
            example:
              cluster:
                id: 0
                rows: 1
                common: {JobUniverse: 5, Cmd: /bin/true, Iwd: /tmp, RequestCpus: 2, MaxRuntime: 3600}
                columns: {}
                inherited: []
                environments: []
      responses:
        "200":
          description: An estimate, which promises nothing
          content:
            application/json:
              schema:
                required: [starts, now, start, not_before, basis, nodes, summary, warnings]
                properties:
                  starts: {enum: [now, later, unknown, never]}
                  now: {type: integer}
                  start: {type: [integer, "null"]}
                  not_before: {type: [integer, "null"], description: How far it looked without finding a start}
                  basis: {enum: [limit, history, none, null], description: What the start rests on}
                  nodes: *strings
                  summary: {type: string}
                  warnings: *strings
        default: *error

  /v1/jobs:
    get:
      summary: List queued and running jobs, by id
      parameters:
        - &ids {name: ids, in: query, schema: {type: string}, example: "1,2,3"}
        - &owner {name: owner, in: query, schema: {type: string}}
        - &constraint {name: constraint, in: query, schema: {type: string}, example: "true"}
        - &attributes {name: attributes, in: query, schema: {type: string}, example: "ClusterId,ProcId,JobStatus"}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, default: 1000}, description: A page has at most 1000, example: 2}
        - &after {name: after, in: query, schema: {type: string}, description: The `next` of the page before}
        - {name: fold, in: query, schema: {type: boolean}, description: List consecutive jobs in one state by the first, example: "true"}
        - &count {name: count, in: query, schema: {type: boolean}, description: Count the page's jobs and list none}
        - {name: kept, in: query, schema: {enum: [also, only]}, description: The ended jobs that leave_in_queue keeps on view, example: also}
      responses: &page
        "200":
          description: A page, which may be short or empty while `next` is not null
          content:
            application/json:
              schema:
                required: [jobs, next]
                properties:
                  jobs: &ads {type: array, items: {$ref: "#/components/schemas/Ad"}}
                  counts: {type: array, items: {type: integer}, description: "With `fold`, how many jobs each ad stands for"}
                  count: {type: integer, description: "With `count`; add up those of all pages"}
                  next: {type: [string, "null"]}
        default: *error

  /v1/history:
    get:
      summary: List ended jobs, the latest first
      parameters: [*ids, *owner, *constraint, *attributes, *limit, *after, *count]
      responses: *page

  /v1/summary:
    get:
      summary: Count each cluster's jobs by state
      parameters: [*ids, *owner, *attributes, *after, {name: limit, in: query, schema: {type: integer, minimum: 1}, example: 2}]
      responses:
        "200":
          description: The clusters that have jobs in the queue; all of them without `limit`
          content:
            application/json:
              schema:
                required: [clusters, next]
                properties:
                  next: {type: [string, "null"]}
                  clusters:
                    type: array
                    items:
                      $ref: "#/components/schemas/Counts"
                      required: [cluster, jobs, done, ad]
                      properties:
                        cluster: {type: integer}
                        jobs: {type: integer}
                        done: {type: integer}
                        ad: {$ref: "#/components/schemas/Ad", description: That of its first job in the queue}
        default: *error

  /v1/totals:
    get:
      summary: Count all jobs by state
      responses:
        "200":
          description: The counts
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Counts"}
        default: *error

  /v1/owners:
    get:
      summary: Count each user's jobs by state
      responses:
        "200":
          description: The users who have jobs in the queue
          content:
            application/json:
              schema:
                required: [owners]
                properties:
                  owners:
                    type: array
                    items:
                      $ref: "#/components/schemas/Counts"
                      required: [owner, clusters]
                      properties: {owner: {type: string}, clusters: {type: integer}}
        default: *error

  /v1/jobs/{id}:
    get:
      summary: Describe one job, queued or ended
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: "2.0"}
      responses:
        "200":
          description: Its ad, the slots of its last attempt, and a gang's parts
          content:
            application/json:
              schema:
                required: [job, slots, parts]
                properties:
                  job: {$ref: "#/components/schemas/Ad"}
                  parts: *ads
                  slots:
                    type: array
                    items:
                      $ref: "#/components/schemas/Slot"
                      required: [part, node]
                      properties: {part: {type: integer}, node: {type: string}}
        default: *error

  /v1/jobs/{id}/attempts:
    get:
      summary: List a job's attempts, with what each was granted and used
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: "1.0"}
        - {name: after, in: query, schema: {type: string}, description: The "next" of the page before}
      responses:
        "200":
          description: Up to 100, the first attempt first. A job's last 10,000 are kept for as long as its history
          content:
            application/json:
              schema:
                required: [attempts, next]
                properties:
                  next: {type: [string, "null"]}
                  attempts:
                    type: array
                    items:
                      required: [attempt, started, ended, outcome, nodes, granted, used]
                      properties:
                        attempt: {type: integer}
                        started: {type: number}
                        ended: {type: [number, "null"]}
                        outcome: {enum: [running, exited, signalled, faulted, interrupted, unknown], description: Unknown if an earlier release ran it}
                        exit_code: {type: integer}
                        exit_signal: {type: integer}
                        hold_code: {type: integer}
                        reason: {type: string}
                        nodes: {type: string}
                        granted:
                          description: Over all its slots, with disk in MiB
                          required: [slots, cpus, gpus, memory, disk, resources]
                          properties:
                            slots: {type: integer}
                            cpus: {type: integer}
                            gpus: {type: integer}
                            memory: {type: integer}
                            disk: {type: integer}
                            resources: {type: object, additionalProperties: {type: integer}}
                        used:
                          type: [object, "null"]
                          properties:
                            held_seconds: {type: number}
                            run_seconds: {type: number}
                            frozen_seconds: {type: number}
                            user_cpu_seconds: {type: number}
                            system_cpu_seconds: {type: number}
                            peak_memory: {type: integer}
        default: *error

  /v1/transitions:
    get:
      summary: Follow the changes of jobs' states from a cursor
      parameters:
        - {name: after, in: query, schema: {type: string}, example: oldest, description: 'The "next" of the answer before, or "oldest"'}
        - {name: ids, in: query, schema: {type: string}}
        - {name: owner, in: query, schema: {type: string}}
        - {name: timeout, in: query, schema: {type: integer, minimum: 0, maximum: 600, default: 30}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000}, description: The pieces that `ids` cuts one into stay on one page}
      responses:
        "200":
          description: As soon as there is one, or at the timeout. Without "after", only the present cursor
          content:
            application/json:
              schema:
                required: [transitions, next]
                properties:
                  next: {type: string}
                  transitions:
                    type: array
                    items:
                      required: [time, kind, cluster, first, count, owner, from, to, placed, ended, attempts]
                      properties:
                        time: {type: number}
                        kind:
                          enum: [submitted, started, held, released, removed, requeued, stopped, completed, edited, freed, redelivering, checkpointed]
                          description: >-
                            submitted is also a retry, and edited also dependencies that are met. A job that ran is still placed
                            when held, removed or requeued, until it is stopped. freed has given up its slots while its outputs wait,
                            and redelivering tries them again. checkpointed has begun its next attempt in the same slots
                        cluster: {type: integer}
                        first: {type: integer}
                        count: {type: integer, description: It stands for this many jobs from `first` on}
                        owner: {type: string}
                        from: {enum: [null, idle, running, removed, completed, held]}
                        to: {enum: [idle, running, removed, completed, held]}
                        placed: {type: boolean, description: It is on nodes}
                        ended: {type: boolean, description: It has left the queue}
                        attempts: {type: integer}
                        reason: {type: string, description: Cut to 500 bytes}
                        hold_code: {type: integer}
                        exit_code: {type: integer}
                        exit_signal: {type: integer}
        default: *error

  /v1/jobs/{id}/output:
    get:
      summary: Read the end of a job's standard output and error; for its owner and admins
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: "1.0"}
        - {name: rank, in: query, schema: {type: integer}, example: 0}
      responses:
        "200":
          description: The last 64 KiB of output, then of error, as the submit host reads them with the owner's rights
          content:
            application/json:
              schema:
                required: [streams, limit]
                properties:
                  limit: {type: integer}
                  streams:
                    type: array
                    items:
                      required: [path, text, size, problem]
                      properties: {path: {type: string}, text: {type: string}, size: {type: integer}, problem: {type: string}}
        default: *error

  /v1/jobs/{id}/stream:
    get:
      summary: Say where a stream to a running job would lead; for its owner and admins
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: "2.0"}
        - {name: rank, in: query, schema: {type: integer}, example: 1}
        - {name: wait, in: query, schema: {type: boolean}, description: Answer once the job has started}
        - {name: files, in: query, schema: {type: boolean}, description: Give its submit host and its output files instead}
      responses:
        "200":
          description: The agent of the rank's node, or of the submit host
          content:
            application/json:
              schema:
                required: [job, agent, address]
                properties:
                  job: {type: string}
                  agent: {type: string}
                  address: {type: string}
                  attempt: {type: integer}
                  owner: {type: string}
                  output: {type: string}
                  error: {type: string}
        default: *error

  /v1/jobs/{id}/inspection:
    get:
      summary: Look at a running job's ranks, as gangway inspect --json does; for its owner and admins
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: "2.0"}
        - {name: stacks, in: query, schema: {type: boolean}, description: "Sample their stacks too, for 3 s instead of 0.5 s"}
        - {name: step, in: query, schema: {type: integer}}
      responses:
        "200":
          description: docs/inspecting.md explains the fields
          content:
            application/json:
              schema:
                required: [job, ranks, steps, findings, problems]
                properties:
                  job: {type: string}
                  ranks: {type: array, items: {required: [rank, step, node, pid, program, cores, cpu, memory, read_rate, write_rate]}}
                  steps: {type: array, items: {type: [integer, "null"]}, description: "Those that run; null for a script's own mpirun"}
                  findings: {type: array, items: {required: [kind, ranks, text]}}
                  problems: *strings
                  stacks: {type: array, items: {required: [ranks, frames, source, text]}}
                  waited_for: {type: [object, "null"], required: [ranks, text]}
        default: *error

  /v1/jobs/{id}/graph:
    get:
      summary: Outline a DAG, with the state of its nodes; for its owner and admins
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: "5.0"}
      responses:
        "200":
          description: FILE.dagman.graph, as the submit host reads it with the owner's rights
          content:
            application/json:
              schema:
                required: [cluster, queued, time, boxes]
                properties:
                  cluster: {type: integer}
                  queued: {type: integer}
                  time: {type: integer, description: When it was written}
                  boxes:
                    type: array
                    description: In at most 30 rows of at most 8
                    items:
                      required: [label, row, layers, parents, size, counts, nodes]
                      properties:
                        label: {type: string}
                        row: {type: integer}
                        layers: {type: integer, description: How many layers of the DAG it spans}
                        parents: {type: array, items: {type: integer}, description: "Earlier boxes, without those that come before another of them"}
                        size: {type: integer}
                        counts: {required: [failed, held, running, idle, waiting, futile, done]}
                        nodes:
                          type: array
                          description: Up to 100, and 2,000 in all boxes, in the order of the states
                          items:
                            properties:
                              name: {type: string, description: Its first 100 bytes}
                              state: {enum: [failed, held, running, idle, waiting, futile, done]}
                              cluster: {type: [integer, "null"]}
                              retry: {type: integer}
                              detail: {type: string}
        default: *error

  /v1/caller:
    get:
      summary: Say who the caller is to the pool
      responses:
        "200":
          description: The user, and the submit host that vouched for them
          content:
            application/json:
              schema:
                required: [user, admin, host]
                properties: {user: {type: string}, admin: {type: boolean}, host: {type: string}}
        default: *error

  /v1/jobs/{id}/why:
    get:
      summary: Explain why a queued job is not running
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}, example: "3.0", description: A cluster's id means its first idle job}
      responses:
        "200":
          description: The cause, in a word and in sentences
          content:
            application/json:
              schema:
                required: [job, cause, summary, obstacles, ahead, notes, reservation, ineligible]
                properties:
                  ineligible:
                    type: array
                    description: Every reason why it may not start, whatever room there is
                    items:
                      required: [kind, text]
                      properties:
                        kind: {enum: [held, stopping, restore, directory_check, submit_host_stuck, submit_host_away, cluster_limit, deferred, dependency, local_limit]}
                        text: {type: string}
                        until: {type: integer, description: Only for deferred}
                  job: {type: string}
                  cause:
                    enum: [impossible, unavailable, limit, reserved, queued, kept_back, running, held, ending]
                    description: >-
                      unavailable means that its nodes are absent, drained, unhealthy or due for maintenance;
                      kept_back that it is deferred, over max_idle, or its submit host is away
                  summary: {type: string}
                  notes: *strings
                  nodes: {type: integer}
                  suitable_nodes: {type: integer}
                  waiting_since: {type: integer, description: What overdue_after counts from}
                  not_before: {type: integer, description: "If it waits for maintenance, when enough nodes are back"}
                  obstacles:
                    type: array
                    items: {properties: {what: {type: string}, nodes: {type: integer}}}
                  ahead:
                    type: array
                    items: {properties: {user: {type: string}, jobs: {type: integer}, reason: {type: string}}}
                  reservation:
                    type: [object, "null"]
                    properties:
                      nodes: *strings
                      start: {type: integer, description: An estimate}
                      basis: {enum: [limit, history, none], description: What the estimate rests on}
                      latest: {type: [integer, "null"], description: "The start that is promised, if one is"}
                      evicting: {type: boolean}
        default: *error

  /v1/jobs/hold:
    post:
      summary: Hold jobs
      requestBody: &withReason
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Selection", properties: {reason: {type: string}}}
            example: {ids: ["4"], reason: wrong input}
      responses: &changed
        "200":
          description: The change is on disk
          content:
            application/json:
              schema:
                required: [changed, problems]
                properties: {changed: {type: integer}, problems: *strings}
        default: *error

  /v1/jobs/edit:
    post:
      summary: Change attributes of queued jobs
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/Selection"
              required: [set]
              properties:
                set: {type: object, additionalProperties: {type: string}, description: Expressions by name}
            example: {ids: ["4"], set: {RequestMemory: "256"}}
      responses: *changed

  /v1/jobs/release:
    post:
      summary: Release held jobs
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Selection"}
            example: {ids: ["4"]}
      responses: *changed

  /v1/jobs/requeue:
    post:
      summary: Stop running jobs without a warning, and let them wait again
      requestBody: *withReason
      responses: *changed

  /v1/jobs/remove:
    post:
      summary: Remove jobs
      requestBody: *withReason
      responses: *changed

  /v1/jobs/dismiss:
    post:
      summary: Take ended jobs that leave_in_queue keeps off the listings
      requestBody:
        content:
          application/json:
            schema: {properties: {ids: *strings, owner: {type: string}, all: {type: boolean}}}
            example: {ids: ["1"]}
      responses: *changed

  /v1/jobs/retry:
    post:
      summary: Queue failed jobs again under their own ids, and release those that are held after a failure
      requestBody:
        content:
          application/json:
            schema:
              description: With more than `ids`, it takes only the ended jobs that have failed
              properties:
                ids: *strings
                owner: {type: string}
                constraint: {type: string}
                all: {type: boolean}
                memory: {type: integer}
                time_limit: {type: integer, description: Seconds}
            example: {ids: ["1"]}
      responses: *changed

  /v1/jobs/wait:
    post:
      summary: Wait until jobs have ended, or are held after a failure
      description: An id that was never queued or has left the history is a 404, and one that this negotiator's history lacks a 410
      requestBody:
        content:
          application/json:
            schema:
              required: [ids]
              properties:
                ids: *strings
                attend: {type: boolean, description: A job is removed once its owner has had no such request open for its ClientTimeout}
            example: {ids: ["1"]}
      responses:
        "200":
          description: How they ended, and the first 20 that did not succeed. Their event logs on this host are written, unless stuck
          content:
            application/json:
              schema:
                required: [succeeded, failed, removed, held, jobs]
                properties:
                  succeeded: {type: integer}
                  failed: {type: integer}
                  removed: {type: integer}
                  held: {type: integer}
                  jobs: *ads
                  notes:
                    description: The first 20 outputs that were renamed, or were left behind by a job that says nothing of transfer
                    type: array
                    items: {required: [job, text], properties: {job: {type: string}, text: {type: string}}}
        default: *error

  /v1/nodes:
    get:
      summary: List the nodes, by name
      parameters: [*constraint]
      responses:
        "200":
          description: Their ads
          content:
            application/json:
              schema: {required: [nodes], properties: {nodes: *ads}}
        default: *error

  /v1/topology:
    get:
      summary: Describe the nodes' hardware, and the slots on it
      parameters:
        - {name: nodes, in: query, schema: {type: string}, example: "node01,node02"}
      responses:
        "200":
          description: Each distinct hwloc XML once, each switch's parent, and the nodes
          content:
            application/json:
              schema:
                required: [topologies, switches, nodes]
                properties:
                  topologies: *strings
                  switches: {type: object, additionalProperties: {type: string}}
                  nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        default: *error

  /v1/nodes/drain:
    post:
      summary: Keep new jobs off nodes; for admins
      requestBody:
        content:
          application/json:
            schema:
              properties:
                nodes: *strings
                all: {type: boolean}
                reason: {type: string}
                start: {type: number}
                end: {type: number}
                deadline: {type: number, description: When the jobs that still run there are evicted}
            example: {nodes: ["node[01-02]"], reason: new firmware, start: 4000000000}
      responses:
        "200":
          description: The nodes, and how many of them still run jobs
          content:
            application/json:
              schema: {required: [nodes, busy], properties: {nodes: *strings, busy: {type: integer}}}
        default: *error

  /v1/nodes/resume:
    post:
      summary: End nodes' drains, or those that have a reason; for admins
      requestBody:
        content:
          application/json:
            schema: {properties: {nodes: *strings, all: {type: boolean}, reason: {type: string}}}
            example: {nodes: [node01]}
      responses:
        "200":
          description: Those that lost a drain or were unhealthy, and the drains that the named nodes keep
          content:
            application/json:
              schema:
                required: [nodes, drains]
                properties:
                  nodes: *strings
                  drains: &drains
                    type: array
                    items:
                      required: [node, reason, start, end, jobs]
                      properties:
                        node: {type: string}
                        reason: {type: string}
                        start: {type: integer}
                        end: {type: [integer, "null"]}
                        deadline: {type: [integer, "null"]}
                        jobs: {type: integer}
                        undelivered: {type: array, items: {type: string}, description: Up to 20 held jobs whose outputs wait there}
                        state: {enum: [ahead, draining, drained]}
        default: *error

  /v1/nodes/reserve:
    post:
      summary: Keep nodes for named users for a time; for admins
      requestBody:
        content:
          application/json:
            schema:
              required: [end]
              properties:
                nodes: *strings
                all: {type: boolean}
                name: {type: string}
                users: *strings
                groups: *strings
                start: {type: number}
                end: {type: number}
                weekly: {type: boolean}
                last_start: {type: number}
            example: {nodes: [node01], name: course, users: ["@hpc101"], start: 4000000000, end: 4000007200, weekly: true}
      responses:
        "200":
          description: The reservation, and the running jobs that may still be there at its start
          content:
            application/json:
              schema:
                $ref: "#/components/schemas/AdvanceReservation"
                required: [jobs_in_the_way]
                properties: {jobs_in_the_way: *strings}
        default: *error

  /v1/advance-reservations:
    get:
      summary: List the reservations that admins have made
      responses: &advanceReservations
        "200":
          description: Each with its present or next period
          content:
            application/json:
              schema:
                required: [reservations]
                properties:
                  reservations: {type: array, items: {$ref: "#/components/schemas/AdvanceReservation"}}
        default: *error

  /v1/nodes/unreserve:
    post:
      summary: Cancel a reservation; for admins
      requestBody:
        content:
          application/json:
            schema: {required: [name], properties: {name: {type: string}}}
            example: {name: course}
      responses: *advanceReservations

  /v1/queues:
    get:
      summary: List the site's queues and groups, and the caller's default group and caps
      responses:
        "200":
          description: Times are in seconds and sizes in MiB. What is not set is null
          content:
            application/json:
              schema:
                required: [queues, groups, default_group, caps]
                properties:
                  queues:
                    type: array
                    items:
                      properties:
                        name: {type: string}
                        default: {type: boolean}
                        nodes: *strings
                        users: *strings
                        groups: *strings
                        default_time: {type: [integer, "null"]}
                        max_time: {type: [integer, "null"]}
                        default_memory: {type: [integer, "null"]}
                        max_job_cpus: {type: [integer, "null"]}
                        max_job_gpus: {type: [integer, "null"]}
                        max_job_memory: {type: [integer, "null"]}
                        per_user: {$ref: "#/components/schemas/Caps"}
                        priority: {type: integer}
                  groups:
                    type: array
                    items:
                      $ref: "#/components/schemas/Caps"
                      properties: {name: {type: string}, weight: {type: number}, members: *strings}
                  default_group: {type: [string, "null"]}
                  caps: {$ref: "#/components/schemas/Caps"}
        default: *error

  /v1/users/bar:
    post:
      summary: Refuse a user's submits, and start none of their jobs; for admins
      requestBody:
        content:
          application/json:
            schema: {required: [user], properties: {user: {type: string}, reason: {type: string}}}
            example: {user: ana, reason: fills the disk}
      responses: &bars
        "200":
          description: The barred users, each with their jobs in the queue
          content:
            application/json:
              schema:
                required: [bars]
                properties:
                  bars:
                    type: array
                    items:
                      required: [user, reason, jobs, running]
                      properties: {user: {type: string}, reason: {type: string}, jobs: {type: integer}, running: {type: integer}}
        default: *error

  /v1/bars:
    get:
      summary: List the barred users; for admins
      responses: *bars

  /v1/users/unbar:
    post:
      summary: Lift a bar; for admins
      requestBody:
        content:
          application/json:
            schema: {required: [user], properties: {user: {type: string}}}
            example: {user: ana}
      responses: *bars

  /v1/check:
    post:
      summary: Compare the queue with what every node really runs; for admins
      requestBody:
        content:
          application/json:
            schema:
              properties:
                timeout: {type: number, maximum: 600, description: "Seconds to wait for the nodes; 10 by default"}
            example: {timeout: 30}
      responses:
        "200":
          description: How many nodes answered and how many attempts they run, what differs, and who did not answer
          content:
            application/json:
              schema:
                required: [nodes, running, differences, unanswered]
                properties:
                  nodes: {type: integer}
                  running: {type: integer}
                  differences:
                    type: array
                    items:
                      required: [kind, node, job, attempt]
                      properties:
                        kind: {enum: [missing, stray]}
                        node: {type: string}
                        job: {type: string}
                        attempt: {type: integer}
                  unanswered:
                    type: array
                    items:
                      required: [node, connected, jobs]
                      properties:
                        node: {type: string}
                        connected: {type: boolean}
                        jobs: *strings
        default: *error

  /v1/hosts:
    get:
      summary: List the hosts that have joined or are connected; for admins
      responses:
        "200":
          description: The hosts, and warnings of kernel limits, unknown nodes in pool.toml and the manager's clock
          content:
            application/json:
              schema:
                required: [hosts, warnings]
                properties:
                  hosts:
                    type: array
                    items:
                      required: [name, role, state, address, joined, expires]
                      properties:
                        name: {type: string}
                        role: {enum: [negotiator, submit, node]}
                        state: {enum: [connected, absent, revoked]}
                        address: {type: string}
                        joined: {type: [integer, "null"]}
                        expires: {type: [integer, "null"]}
                        former_authority: {type: boolean}
                  warnings: *strings
        default: *error

  /v1/hosts/revoke:
    post:
      summary: Revoke hosts, every join token made so far, or the pool's authority; for admins
      description: If one host cannot be revoked, none is. Revoking a manager replaces the authority
      requestBody:
        content:
          application/json:
            schema: {properties: {hosts: *strings, tokens: {type: boolean}, authority: {type: boolean}}}
            example: {tokens: true}
      responses:
        "200":
          description: The hosts that were named, and whether the authority was replaced
          content:
            application/json:
              schema: {required: [hosts, authority], properties: {hosts: *strings, authority: {type: boolean}}}
        default: *error

  /v1/reload:
    post:
      summary: Read pool.toml again; for admins
      responses:
        "200":
          description: The file, and which changes need a restart
          content:
            application/json:
              schema: {required: [file, warnings], properties: {file: {type: string}, warnings: *strings}}
        default: *error

  /v1/probes:
    get:
      summary: List each node's latest results of gangway probe
      responses:
        "200":
          description: The nodes that have any. Bandwidths are in GB/s, latencies in microseconds, and arithmetic in GFLOP/s
          content:
            application/json:
              schema:
                required: [nodes]
                properties:
                  nodes: &probed
                    type: array
                    items:
                      required: [name, domains, links, findings]
                      properties:
                        name: {type: string}
                        time: {type: integer}
                        user: {type: string}
                        domains:
                          type: array
                          items:
                            properties:
                              numa_node: {type: integer}
                              cores: {type: integer}
                              arithmetic: {type: number}
                              memory_bandwidth: {type: number}
                              cpu_share: {type: number}
                        links:
                          type: array
                          items: {properties: {peer: {type: string}, latency: {type: number}, bandwidth: {type: number}}}
                        findings: {type: array, items: {properties: {kind: {type: string}, text: {type: string}}}}
        default: *error
    post:
      summary: Keep a probe's results, for the nodes that an exclusive job of the caller had within the last hour
      requestBody:
        content:
          application/json:
            schema:
              required: [job, nodes]
              properties: {job: {type: string}, nodes: *probed}
            example: {job: "1.0", nodes: [{name: node01, domains: [], links: [], findings: []}]}
      responses:
        "200":
          description: The nodes whose results were kept, each with at most 64 domains, 32 links and 6 findings
          content:
            application/json:
              schema:
                required: [kept]
                properties: {kept: {type: array, items: {type: string}}}
        default: *error

  /v1/drains:
    get:
      summary: List present and future drains
      responses:
        "200":
          description: The drains, each with the number of jobs on its node
          content:
            application/json:
              schema:
                required: [drains]
                properties:
                  drains: *drains
        default: *error

  /v1/usage:
    get:
      summary: Report what was held and used in a period (docs/site-rules.md#accounting)
      parameters:
        - {name: since, in: query, schema: {type: integer}, description: Unix seconds; by default from the first job}
        - {name: until, in: query, schema: {type: integer}, description: Unix seconds; by default now}
        - {name: by, in: query, schema: {enum: [user, group, queue]}, example: user}
        - {name: split, in: query, schema: {type: boolean}, description: Give each point of the series `cpu_hours_of_rows` for the first 8 rows, example: "true"}
      responses:
        "200":
          description: The rows with the most CPU hours first, and the period as it was cut
          content:
            application/json:
              schema:
                required: [since, until, rows, total, offered, series, waste]
                properties:
                  since: {type: integer}
                  until: {type: integer}
                  rows: {type: array, items: {required: [name, jobs, cpu_hours, gpu_hours, cpu_efficiency]}}
                  total: {required: [jobs, cpu_hours, gpu_hours, cpu_utilization]}
                  offered: {required: [cpu_hours, gpu_hours]}
                  series: {type: array, items: {required: [since, until, cpu_hours, cpu_utilization]}}
                  waste: {type: array, items: {required: [user, resource, unused_hours, efficiency, request]}}
        default: *error

  /v1/users:
    get:
      summary: List each user's fair-share standing, the best priority first
      responses: &standings
        "200":
          description: The standings, under HTCondor's names
          content:
            application/json:
              schema:
                required: [users]
                properties:
                  users: {type: array, items: {$ref: "#/components/schemas/Standing"}}
        default: *error

  /v1/users/edit:
    post:
      summary: Set a user's priority factor, or forget their usage; for admins
      requestBody:
        content:
          application/json:
            schema:
              required: [user]
              properties: {user: {type: string}, factor: {type: [number, "null"], description: Null for the configured one}, reset_usage: {type: boolean}}
            example: {user: guest, factor: 2}
      responses: *standings

  /v1/timeline:
    get:
      summary: Tell what lies ahead
      responses:
        "200":
          description: The 1,000 running jobs that end soonest, and the reservations
          content:
            application/json:
              schema:
                required: [now, running, reservations]
                properties:
                  now: {type: integer}
                  running: &stays {type: array, items: {$ref: "#/components/schemas/Stay"}}
                  reservations: *stays
                  longer:
                    description: For each node, its other running jobs taken together
                    type: array
                    items:
                      required: [node, jobs, last_job, start, end, basis]
                      properties:
                        last_job: {type: string, description: The one that ends last}
                        node: {type: string}
                        jobs: {type: integer}
                        start: {type: integer}
                        end: {type: integer}
                        basis: {enum: [limit, history, none]}
        default: *error

  /v1/portal/links:
    post:
      summary: Make a sign-in link, and start the portal if need be
      requestBody:
        content:
          application/json:
            schema:
              properties:
                seconds: {type: number, exclusiveMinimum: 0, maximum: 86400, default: 600}
                host: {type: string, description: The name to put in the link}
                directory: {type: string, description: The submit form's default}
                environment: *strings
                umask: {type: integer, default: 18, description: That of the submit form's jobs}
                listen:
                  description: For admins. Any address but loopback needs a certificate and a key, as PEM text
                  properties:
                    ip: {type: string, default: 127.0.0.1}
                    port: {type: integer, minimum: 0, maximum: 65535, default: 0}
                    certificate: {type: string}
                    key: {type: string}
            example: {seconds: 60}
      responses:
        "200":
          description: A link that works once
          content:
            application/json:
              schema:
                required: [url, user, seconds]
                properties: {url: {type: string}, user: {type: string}, seconds: {type: number}}
        default: *error

  /v1/portal/relay:
    post:
      summary: Pass a browser's request on to the portal; only for a submit host's agent
      responses:
        "200":
          description: What the portal answers
          content:
            "*/*":
              schema: {type: string}
        default: *error

  /v1/portal/stop:
    post:
      summary: Stop the portal and end its sessions; for admins
      responses:
        "200":
          description: Whether it was listening
          content:
            application/json:
              schema: {required: [stopped], properties: {stopped: {type: boolean}}}
        default: *error

  /metrics:
    get:
      summary: Give the metrics that docs/portal.md lists
      responses:
        "200":
          description: Prometheus's text format
          content:
            text/plain:
              schema: {type: string}
        default: *error

components:
  responses:
    Error:
      description: A 4xx or 5xx status, with the place, the cause and the remedy
      content:
        application/json:
          schema:
            required: [error, code, cause, remedy]
            properties:
              error: {type: string}
              code:
                enum: [invalid_request, not_signed_in, forbidden, not_found, wrong_method, reservation_lost, no_longer_kept, too_large,
                       too_many_requests, too_many_jobs, header_too_large, internal_fault, submit_host_away, negotiator_away,
                       no_leader, submit_host_silent, node_silent, store_unavailable]
              cause: {type: string}
              remedy: {type: string}

  schemas:
    Ad:
      type: object
      additionalProperties: true
      description: HTCondor's attribute names and units. An unevaluated expression is the string "/Expr(…)/"
    Spec:
      required: [command, directory]
      properties:
        command: {type: array, items: {type: string}, description: "The program's path and its arguments, none of them interpreted"}
        directory: {type: string, description: An absolute path}
        environment: {type: array, items: {type: string}, description: Each is NAME=value}
        umask: {type: integer, minimum: 0, maximum: 511}
        copies: {type: integer, minimum: 1, maximum: 100000, description: Single jobs; each has its number in $GANGWAY_COPY}
        slots: {type: integer, minimum: 1, maximum: 65536, description: A gang's ranks in all}
        nodes: {type: integer, minimum: 1, maximum: 65536}
        cpus: {type: integer, minimum: 1, description: For each slot}
        memory: {type: integer, minimum: 1, description: MiB for each slot}
        gpus: {type: integer, minimum: 0, description: For each slot}
        time_limit: {type: integer, minimum: 1, description: Seconds}
        on_time_limit: {type: string, enum: [hold, requeue, end]}
        warning_signal: {type: string}
        warning_time: {type: integer, minimum: 1, description: Seconds}
        rerunnable: {type: boolean}
        checkpoint_exit_code: {type: integer, minimum: 1, maximum: 255}
        mail_events: {type: string, description: "Some of begin, end and failure, with commas"}
        mail_to: {type: string}
        exclusive: {type: boolean}
        name: {type: string}
        queue: {type: string}
        group: {type: string}
        constraint: {type: string, description: A ClassAd expression for its nodes}
        container: {type: string, description: An image}
        input: &file
          type: string
          description: Only $(Cluster), $(Process), $(Node) and $(Host) are expanded; $(Process,3) has at least three digits
        output: *file
        error: *file
        log: *file
        transfer: {type: boolean, description: False to run only in place}
        send: {type: array, items: {type: string}, description: The files for a node that does not see the directory}
        after: {type: array, items: {type: string}, description: "Dependencies such as success:12; an unknown job is a 404"}
        attributes: {$ref: "#/components/schemas/Ad", description: These have the last word}
    Cluster:
      description: With JobUniverse 11 the rows are one gang's parts, each of MaxHosts slots; with BatchJob each is a batch job
      required: [rows, common]
      properties:
        id: {type: integer, description: A reserved id or 0}
        rows: {type: integer, minimum: 1, maximum: 1000000}
        common: {$ref: "#/components/schemas/Ad"}
        columns: {type: object, additionalProperties: *strings, description: "An expression's text for each row, or empty where it has none"}
        inherited: *strings
        script: {type: string, description: "With BatchJob = true, the text that runs in place of Cmd."}
        environments: {type: array, items: {type: string}, description: "None, one for all rows, or one for each, such as A=1 B='two words'"}
    Counts:
      required: [idle, running, held, removing]
      properties: {idle: {type: integer}, running: {type: integer}, held: {type: integer}, removing: {type: integer}}
    Selection:
      description: Any of the first three, or `all` for all of the caller's jobs
      properties: {ids: *strings, owner: {type: string}, constraint: {type: string}, all: {type: boolean}}
    Slot:
      required: [rank, cpus, gpus, memory]
      properties:
        rank: {type: integer}
        cpus: &indexes {type: array, items: {type: integer}}
        gpus: *indexes
        memory: {type: integer}
    Hardware:
      required: [topology, count_threads, memory]
      properties:
        topology: {type: integer, description: An index into `topologies`}
        count_threads: {type: boolean}
        memory: {type: integer}
    Node:
      $ref: "#/components/schemas/Hardware"
      required: [name, host, pretend, state, open, used, unused, switch, slots]
      properties:
        name: {type: string}
        host: {type: string}
        pretend: {type: boolean}
        state: {type: string}
        status: {enum: [Unclaimed, Claimed, Draining, Drained, Unhealthy, Absent]}
        reason: {type: string, description: Why it is unhealthy or drained}
        drain_ahead: {required: [start, reason], properties: {start: {type: integer}, reason: {type: string}}}
        reserved_for: {type: string, description: "A waiting job, as in \"job 12.0\", or the name of an admin's reservation"}
        used: {description: What jobs hold, properties: &share {cpus: {type: integer}, gpus: {type: integer}, memory: {type: integer}}}
        unused: {description: "The rest, whether or not the node is open", properties: *share}
        unreserved: {description: "If it is reserved, what a job of any user and any length could have", properties: *share}
        whole_for: {type: string, description: The job that holds all of it}
        open: {type: boolean}
        switch: {type: string}
        earlier: {$ref: "#/components/schemas/Hardware", required: [until], properties: {until: {type: integer}}}
        slots:
          type: array
          items: {$ref: "#/components/schemas/Slot", required: [job], properties: {job: {type: string}}}
    Stay:
      required: [job, user, nodes, cpus, start, end, basis]
      properties:
        job: {type: string}
        user: {type: string}
        nodes: *strings
        cpus: {type: integer}
        start: {type: integer}
        end: {type: [integer, "null"]}
        basis: {enum: [limit, history, none], description: What the times rest on}
        latest: {type: integer, description: "Of a reservation, the start that is promised, if one is"}
    Caps:
      required: [max_cpus, max_gpus, max_jobs]
      properties:
        max_cpus: {type: [integer, "null"]}
        max_gpus: {type: [integer, "null"]}
        max_jobs: {type: [integer, "null"]}

    AdvanceReservation:
      required: [name, nodes, users, groups, start, end, in_force, weekly, last_start]
      properties:
        name: {type: string}
        nodes: *strings
        users: *strings
        groups: *strings
        start: {type: integer}
        end: {type: integer}
        in_force: {type: boolean}
        weekly: {type: boolean}
        last_start: {type: [integer, "null"]}

    Standing:
      properties:
        Name: {type: string}
        AccountingGroup: {type: string}
        Priority: {type: number}
        RealPriority: {type: number}
        PriorityFactor: {type: number}
        Share: {type: number, description: A fraction of the pool}
        WeightedResourcesUsed: {type: number, description: In CPUs' worth}
        WeightedAccumulatedUsage: {type: number, description: In seconds of that}
        RunningJobs: {type: integer}
        IdleJobs: {type: integer}
