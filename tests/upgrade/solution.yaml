# What record.py stores: each key is a path in the API, with what is PUT there. In a flow, a step
# with no `next` leads to the one below it, and `write: NAME` is a POST to /runs/<flow>/NAME.
# Steps leave out what they can, so that a changed default changes a request.

variables/limit: {value: 100.50, type: number}
variables/payments_key: {value: a-secret-variable, secret: true, hosts: [127.0.0.1]}
notification-groups/finance: {recipients: [finance@example.com]}
identities/staff: {name: Staff}
file-stores/files: {}
fact-bases/shop: {}

connections/bearer: {kind: http, url: WEB, auth: {type: bearer, token: a-bearer-token}}
connections/basic: {kind: http, url: WEB, auth: {type: basic, username: shop, password: a-password}}
connections/header: {kind: http, url: WEB, auth: {type: header, name: X-Key, value: a-header-key}}
connections/query: {kind: http, url: WEB, auth: {type: query, name: key, value: a-query-key}}
connections/body: {kind: http, url: WEB, auth: {type: body, name: key, value: a-body-key}}
connections/client:
  kind: http
  url: WEB
  auth: {type: oauth2_client_credentials, token_url: WEB/token, client_id: app, client_secret: a-client-secret}
connections/consent:
  kind: http
  url: WEB
  auth:
    type: oauth2_authorization_code
    token_url: WEB/token
    authorize_url: WEB/authorize
    client_id: app
    client_secret: a-client-secret
    refresh_token: first
connections/servicenow: {kind: servicenow, url: WEB, auth: {type: api_key, key: a-servicenow-key}}
connections/openai: {kind: ai, url: WEB/v1, api_key: sk-test-0123456789, model: small}
connections/anthropic: {kind: ai, protocol: anthropic, url: WEB, api_key: sk-test-0123456789, model: small}
connections/mail: {kind: smtp, url: "smtp://127.0.0.1:24811", sender: Shop <shop@example.com>}
connections/partner: {kind: sftp, url: "sftp://127.0.0.1:24812", username: drop, password: an sftp password, host_key: HOST_KEY}
connections/warehouse:
  kind: postgres
  url: postgresql://127.0.0.1:24813/stock
  tls: "off"
  auth: {username: shop, password: a-database-password}
connections/bucket: {kind: s3, url: WEB, bucket: bucket, access_key_id: shop-key, secret_access_key: an-s3-secret}
file-stores/cloud: {connection: bucket}

bots/slack: {kind: slack, url: WEB/slack, token: a-slack-token, channel: "#ops"}
bots/telegram: {kind: telegram, url: WEB/telegram, token: "12:a-telegram-token", channel: "-100"}
bots/teams: {kind: teams, webhook_url: "WEB/teams?sig=a-teams-signature"}
bots/discord: {kind: discord, webhook_url: WEB/webhooks/1/a-discord-token}

integrations/shop:
  openapi: 3.0.3
  info: {title: Shop}
  paths:
    /orders/{id}:
      put:
        parameters: [{name: id, in: path, required: true}, {name: tags, in: query, schema: {type: array}}]
        requestBody: {content: {application/json: {schema: {properties: {item: {type: string}}}}}}

# Flows that others call.

flows/lookup:
  trigger: {type: manual, config: {inputs: [{name: order, type: number}]}}
  steps:
    answer: {type: respond, config: {body: {order: "{{ $.trigger.order }}", state: paid}}}
flows/slow-child:
  steps:
    before: {write: before}
    pause: {type: delay, config: {duration: 1h}}
    after: {write: after}
    answer: {type: respond, config: {body: done}}
flows/slow-tool:
  trigger: {type: manual, config: {inputs: [{name: order, type: number}]}}
  steps:
    before: {write: before}
    pause: {type: delay, config: {duration: 1h}}
    after: {write: after}
flows/sign-in:
  steps:
    tag: {type: set_access_tags, config: {tags: [staff]}}
agents/support: {name: Support, connection: openai, instructions: Help., flows: [{flow: lookup}]}
agents/patient: {name: Patient, connection: openai, flows: [{flow: slow-tool}]}
endpoints/lookup: {flow: lookup}
launchpads/desk: {endpoints: [lookup]}

# Flows named send-* are run after the upgrade, and must send what the release sent.

flows/send-http:
  steps:
    get: {type: http_request, config: {url: "WEB/get/{{ $.trigger.name }}", query: {a: [1, 2], b: null}}}
    json:
      type: http_request
      config:
        method: POST
        url: WEB/json
        headers: {Authorization: "Bearer SECRET::payments_key::"}
        body: {trigger: "{{ $.trigger }}", limit: "{{ $.vars.limit }}", status: "{{ $.get.status_code }}"}
        save: {charge: $.body.id}
    form: {type: http_request, config: {method: PUT, url: WEB/form, body_type: form, body: {a: "{{ $.vars.charge }} &", b: [1, true]}}}
    multipart: {type: http_request, config: {method: POST, url: WEB/multipart, body_type: multipart, body: {a: 1}}}
    text: {type: http_request, config: {method: PATCH, url: WEB/text, body_type: text, body: "Dear {{ $.trigger.name }}"}}
    pages: {type: http_request, config: {url: WEB/pages, paginate: {type: page}}}
    offsets: {type: http_request, config: {url: WEB/pages, paginate: {type: offset}}}
    bearer: {type: http_request, config: {connection: bearer, method: DELETE, url: /bearer}}
    basic: {type: http_request, config: {connection: basic, url: /basic}}
    header: {type: http_request, config: {connection: header, url: /header}}
    query: {type: http_request, config: {connection: query, url: /query}}
    body: {type: http_request, config: {connection: body, method: POST, url: /body, body: {rows: "{{ $.pages.body }}"}}}
flows/send-oauth:
  steps:
    client: {type: http_request, config: {connection: client, url: /client}}
    consent: {type: http_request, config: {connection: consent, url: /consent}}
flows/send-logic:
  variables: {rate: 1.2}
  steps:
    valid: {type: validate, config: {value: "{{ $.trigger }}", schema: {type: object, required: [name]}}}
    large: {type: condition, config: {test: "{{ $.trigger.amount > 10 }}"}, next: {then: kind}}
    kind: {type: switch, config: {value: "{{ $.trigger.amount }}", cases: {none: 0}}, next: {default: both}}
    both: {type: parallel, next: [gross, names]}
    gross: {type: eval, config: {expression: "{{ $.trigger.amount * $.vars.rate }}"}, next: joined}
    names: {type: map, config: {over: "{{ $.trigger.lines }}", value: "{{ upper($.names.item.item) }}"}}
    joined: {type: join}
    each: {type: loop, config: {over: "{{ $.trigger.lines }}", collect: "{{ $.keep }}"}, next: {each: keep, done: total}}
    keep: {type: set_variable, config: {values: {last: "{{ $.each.item.item }}"}}, next: {}}
    total: {type: function, config: {inputs: {lines: "{{ $.trigger.lines }}"}, code: 'sum(line["count"] for line in lines)'}}
    who: {type: rules, config: {inputs: {amount: "{{ $.trigger.amount }}"}, rows: [{when: {amount: {">=": 10}}, then: manager}, {when: {}, then: anyone}]}}
    child: {type: subflow, config: {flow: lookup, input: {order: 7}}}
    count: {type: state, config: {action: increment, key: runs}}
    cursor: {type: state, config: {key: cursor, shared: true}}
    failing: {type: fail, next: {error: report}}
    report:
      type: http_request
      config:
        method: POST
        url: WEB/report
        body: "{{ [$.joined.gross, $.names, $.each.results, $.vars.last, $.total, $.who, $.child.output, $.count.value, $.cursor.value, $.failing.error.code] }}"
    stop: {type: terminate}
flows/send-careless:
  settings: {max_concurrent: -3}
  steps:
    count: {type: state, config: {action: increment, key: "runs "}}
    child: {type: subflow, config: {flow: lookup, input: {order: 7}}, policy: {timeout_ms: 0, attempts: 2}}
    report: {type: http_request, config: {method: POST, url: WEB/report, headers: {Authorization: Bearer typed-in}, body: "{{ $.count.value }}"}}
flows/send-once:
  steps:
    once: {type: dedupe, config: {key: "{{ $.trigger.name }}"}}
    first: {type: http_request, config: {method: POST, url: WEB/first}}
flows/send-files:
  steps:
    read: {type: read_file, config: {store: files, path: prices.csv}}
    write: {type: write_file, config: {store: files, path: out/lines.csv, content: "{{ $.trigger.lines }}"}}
    copy: {type: copy_file, config: {file: "{{ $.write }}", to_path: out/copy.csv}}
    fetch: {type: fetch_to_store, config: {url: WEB/download, store: files, path: out/download.json}}
    list: {type: list_files, config: {store: files, pattern: out/*}}
    post: {type: send_file, config: {file: "{{ $.copy }}", url: WEB/upload}}
    sftp: {type: send_file, config: {file: "{{ $.copy }}", connection: partner}}
    s3: {type: copy_file, config: {file: "{{ $.copy }}", to_store: cloud, to_path: lines.csv, overwrite: true}}
    mail: {type: send_email, config: {to: [customer@example.com], subject: Lines, text: Attached., attachments: ["{{ $.copy }}"]}}
    each: {type: loop, config: {over: "{{ $.list.files }}", collect: "{{ $.each.item.path }}"}, next: {each: delete, done: report}}
    delete: {type: delete_file, config: {file: "{{ $.each.item }}"}, next: {}}
    report: {type: http_request, config: {method: POST, url: WEB/report, body: "{{ [$.read.content, $.each.results] }}"}}
flows/send-facts:
  steps:
    upsert: {type: upsert_rows, config: {fact_base: shop, table: orders, key: [id], rows: [{id: 2, total: "{{ $.trigger.amount }}"}]}}
    saved: {type: run_query, config: {fact_base: shop, query: orders}}
    own: {type: run_query, config: {connection: warehouse, sql: SELECT 1}, next: {error: report}}
    report: {type: http_request, config: {method: POST, url: WEB/report, body: "{{ [$.upsert.written, $.saved.rows] }}"}}
flows/send-messages:
  steps:
    markdown: {type: send_email, config: {to: [customer@example.com], cc: [copy@example.com], bcc: [blind@example.com], subject: "For {{ $.trigger.name }}", markdown: "Thank you, **{{ $.trigger.name }}**."}}
    html: {type: send_email, config: {connection: mail, to: [customer@example.com], reply_to: [help@example.com], subject: Receipt, html: "<p>{{ $.trigger.name }}</p>"}}
    slack: {type: send_channel_message, config: {bot: slack, text: "*New* {{ $.trigger.name }}"}}
    telegram: {type: send_channel_message, config: {bot: telegram, text: "*New* {{ $.trigger.name }}"}}
    teams: {type: send_channel_message, config: {bot: teams, text: "*New* {{ $.trigger.name }}"}}
    discord: {type: send_channel_message, config: {bot: discord, text: "*New* {{ $.trigger.name }}"}}
    view: {type: viewport, config: {title: Lines, content: "{{ table($.trigger.lines) }}", to: [reader@example.com]}}
    notice: {type: notify, config: {message: Done., to: [finance]}}
flows/send-integrations:
  steps:
    create: {type: integration, config: {action: servicenow.create, connection: servicenow, inputs: {table: incident, fields: {short_description: Late}}}}
    update: {type: integration, config: {action: servicenow.update, connection: servicenow, inputs: {table: incident, sys_id: a1, fields: {short_description: Late}}}}
    get: {type: integration, config: {action: servicenow.get, connection: servicenow, inputs: {table: incident, sys_id: a1}}}
    read: {type: integration, config: {action: sheets.read_rows, connection: bearer, inputs: {spreadsheet: s1, sheet: Orders}}}
    append: {type: integration, config: {action: sheets.append_rows, connection: bearer, inputs: {spreadsheet: s1, sheet: Orders, rows: [{id: 2, total: "=1+1"}]}}}
    imported: {type: integration, config: {action: "shop.PUT /orders/{id}", connection: bearer, inputs: {id: 7, tags: [a, b], item: tea}}}
flows/send-models:
  steps:
    openai: {type: ai_generate, config: {connection: openai, prompt: "Greet {{ $.trigger.name }}"}}
    anthropic: {type: ai_generate, config: {connection: anthropic, system: Be brief., prompt: Judge, schema: {type: object, properties: {verdict: {type: string}}}}}
    agent: {type: run_agent, config: {agent: support, input: Where is order 7?}}
    report: {type: http_request, config: {method: POST, url: WEB/report, body: "{{ [$.openai.text, $.anthropic.data, $.agent.text] }}"}}
flows/send-identities:
  steps:
    add: {type: provision_identity, config: {identity: staff, email: member@example.com, tags: [gold]}}
    list: {type: list_members, config: {identity: staff}}
    report: {type: http_request, config: {method: POST, url: WEB/report, body: "{{ [$.add.created, $.list.count] }}"}, next: {done: never}}
    never: {type: condition, config: {test: false}, next: {then: verify}}
    verify: {type: verify_domain, config: {identity: staff, domain: example.com}}

# One flow for each trigger. Each reports to /triggered/<flow>.

flows/on-webhook:
  trigger: {type: webhook}
  steps:
    report: {type: http_request, config: {method: POST, url: WEB/triggered/webhook, body: "{{ $.trigger }}"}}
    emit: {type: emit_event, config: {name: order.paid, payload: {id: 7}}}
    answer: {type: respond, config: {body: {from: parent}}}
flows/on-event:
  trigger: {type: event, config: {name: order.paid}}
  steps:
    report: {type: http_request, config: {method: POST, url: WEB/triggered/event, body: "{{ $.trigger }}"}}
flows/on-linked:
  trigger: {type: linked, config: {parent: on-webhook}}
  steps:
    report: {type: http_request, config: {method: POST, url: WEB/triggered/linked, body: "{{ $.trigger }}"}}
flows/on-form:
  trigger: {type: form, config: {title: Quote, fields: [{name: amount, type: number}]}}
  steps:
    report: {type: http_request, config: {method: POST, url: WEB/triggered/form, body: "{{ $.trigger }}"}}
flows/on-file:
  trigger: {type: file, config: {store: files, pattern: incoming/*, settle: 100ms}}
  steps:
    report: {type: http_request, config: {method: POST, url: WEB/triggered/file, body: "{{ $.trigger.path }}"}}
flows/on-schedule:
  trigger: {type: schedule, config: {cron: CRON}}
  steps:
    report: {type: http_request, config: {method: POST, url: WEB/triggered/schedule}}

# Flows whose runs are left open or failed.

flows/delay:
  steps:
    before: {write: before}
    pause: {type: delay, config: {duration: 1h}}
    after: {write: after, body: "{{ [$.before.body.id, $.vars.limit] }}"}
flows/callback:
  steps:
    before: {write: before, body: "{{ callback_url('job') }}"}
    job: {type: wait, config: {key: job}}
    after: {write: after, body: "{{ $.job.body }}"}
flows/form:
  steps:
    before: {write: before}
    ask: {type: form, config: {title: "Go ahead?", to: [manager@example.com], fields: [{name: note}]}}
    after: {write: after, body: "{{ $.ask.values }}"}
flows/subflow:
  steps:
    before: {write: before}
    child: {type: subflow, config: {flow: slow-child}}
    after: {write: after, body: "{{ $.child.output }}"}
flows/agent:
  steps:
    agent: {type: run_agent, config: {agent: patient, input: Wait for order 7.}}
    after: {write: after, body: "{{ $.agent.text }}"}
flows/loop:
  steps:
    each: {type: loop, config: {over: [0, 3600, 0], collect: "{{ $.first.body.id }}"}, next: {each: first, done: after}}
    first: {write: "{{ $.each.index }}/first"}
    pause: {type: delay, config: {duration: "{{ $.each.item }}"}}
    second: {write: "{{ $.each.index }}/second", next: {}}
    after: {write: after, body: "{{ $.each.results }}"}
flows/auto-retry:
  settings: {auto_retry: {retries: 3, wait: 1h}}
  steps: &refused
    before: {write: before}
    pay: {write: refused}
    after: {write: after}
flows/paused:
  steps:
    only: {write: only}
flows/ordered:
  settings: {run_type: {mode: ordered, key: $.trigger.key}}
  steps:
    pause: {type: delay, config: {duration: "{{ $.trigger.wait }}"}}
    after: {write: "{{ $.trigger.wait }}"}
flows/debounced:
  settings: {run_type: {mode: debounce, key: $.trigger.key, wait: 1h}}
  steps:
    only: {write: only}
flows/failed:
  steps: *refused
flows/retried:
  steps: *refused
flows/large:
  steps:
    made: {type: map, config: {value: {copy: "{{ $.trigger.text }}!"}}}
    before: {write: before, body: "{{ $.made }}"}
    pay: {write: refused}
    after: {write: after, body: "{{ [length($.made.copy), slice($.made.copy, -9), length($.trigger.text)] }}"}
flows/partial:
  settings: {remove_failed_payloads: true}
  steps:
    each: {type: loop, config: {over: [first, refused, last]}, next: {each: before}}
    before: {write: "{{ $.each.index }}/before"}
    pay: {write: "{{ $.each.item }}"}
flows/cancelled:
  steps:
    before: {write: before}
    pause: {type: delay, config: {duration: 1h}}
    after: {write: after}
flows/happened:
  steps: &lost
    before: {write: before}
    pay: {write: lost}
    after: {write: after, body: "{{ $.pay.body.id }}"}
flows/resend:
  steps: *lost
flows/dropped:
  steps: *lost
flows/crashed:
  steps:
    before: {write: before}
    pay: {write: hanging}
    after: {write: after}
