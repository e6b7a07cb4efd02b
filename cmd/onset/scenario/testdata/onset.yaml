variables:
  OUTSIDE:

connections:
  billing: {kind: webhook, signature: {scheme: standard_webhooks, secret: billing}, map: {each: body.payments, type: "'payment'"}}
  store: {kind: webhook, map: {type: query.kind, id: body.number}}
  app: {kind: postgres, url: "{{ secret('db') }}", tables: [{table: users}]}

record_types:
  shop/sale: {fields: {status: {}, total: {type: number}, client: {}, lines: {}, invoiced: {}}}

workflows:
  invoice:
    steps:
      - {id: make, kind: worker, retry: {for: 1h}}
      - id: tell
        kind: http
        url: http://${OUTSIDE}/invoices/{{ steps.make.output.number }}
        headers: {Authorization: "Bearer {{ secret('crm') }}"}
        body: {total: "{{ record.total }}"}
        retry: {for: 10m}
      - {id: mark, kind: record, connection: shop, type: sale, record_id: "{{ activity.ref.id }}", merge: {invoiced: true}}
  announce:
    steps:
      - {id: emit, kind: publish, broker: "kafka://${OUTSIDE}", topic: signups, key: "{{ input.email }}", body: "{{ input }}"}
      - {id: text, kind: http, url: "{{ secret('sms') }}", headers: {Content-Type: application/x-www-form-urlencoded}, body: {To: "+4912"}}
  work:
    steps: [{id: do, kind: worker, trusted: [message_id]}]
  print:
    steps: [{id: page, kind: worker, timeout: 10m, retry: {max_attempts: 2}}]
  digest:
    steps: [{id: mail, kind: worker}]
  refund:
    steps:
      - {id: cool, kind: sleep, for: 1h}
      - {id: cool-more, kind: sleep, for: 1h}
      - {id: returned, kind: wait, until: record.returned, timeout: 7d}
      - {id: ok, kind: approval, timeout: 1d}
      - {id: pay, kind: worker}

triggers:
  chase: {workflow: work, kind: activity, connection: shop, type: order, when: {conditions: [{field: status, op: is, value: paid}], for: 48h}}
  renewal: {workflow: work, kind: date, connection: billing, type: plan, field: renews_at, offset: -3d, time: "09:00", timezone: Europe/Berlin, repeat: yearly}
  failures: {workflow: work, kind: activity, connection: billing, type: payment, count: {at_least: 2, within: 1d}}
  claims: {workflow: refund, kind: activity, connection: shop, type: claim, on: [created], cancel_if: record.withdrawn}
  personal: {workflow: digest, kind: activity, connection: shop, type: news, per_member: true}
  paid:
    workflow: invoice
    kind: activity
    connection: shop
    type: sale
    when: {conditions: [{field: status, op: is, value: paid}]}
    discard_if: record.total < 1
    requeue_if: blank(lookup('crm/client', record.client))
  lines: {workflow: work, kind: activity, connection: shop, type: cart, on: [created, deleted], input: {mode: fanout, expression: record.lines}}
  one-by-one: {workflow: work, kind: activity, connection: shop, type: job, concurrency: {limit: 1}}
  calm: {workflow: work, kind: activity, connection: shop, type: page, debounce: {period: 5m}}
  monthly: {workflow: work, kind: schedule, cron: "0 7,8,9 1 6 *"}
  signup: {workflow: announce, kind: api, fields: [{name: email, type: text, required: true}], discard_if: "query.source == 'test' || headers['x-bot'] == '1'"}
  stripe: {workflow: work, kind: api, signature: {scheme: stripe, secret: stripe}}
  standard: {workflow: work, kind: api, signature: {scheme: standard_webhooks, secret: standard}}
  slack: {workflow: work, kind: api, signature: {scheme: slack, secret: stripe}}
  shopify: {workflow: work, kind: api, signature: {scheme: shopify, secret: stripe}}
  plain: {workflow: work, kind: api, signature: {scheme: hmac, secret: stripe, header: X-Sig, algorithm: sha512, prefix: "v="}}
  ask: {workflow: work, kind: public_form, fields: [{name: question, type: text}]}
  mail: {workflow: work, kind: event, provider: imap, event: new_message, account: support, responsibility: Invoices, discard_if: "record.subject == 'spam'"}
  costly: {workflow: work, kind: threshold, connections: [ads], when: {conditions: [{field: spend, op: gt, value: 100}]}}
