x-client: &client {write: {record: crm/client/7, data: {name: Ann}}}
x-sale: &sale {write: {record: shop/sale/1, data: {status: paid, total: 9007199254740993, client: 7}}}

tests:
  - name: each step gets the stubbed results of those before it
    secrets: {crm: s3cret}
    steps:
      - stub: {step: make, output: {number: 17}}
      - stub: {workflow: invoice, step: tell, status: 201, body: {ok: true}}
      - *client
      - *sale
      - expect: {trigger: paid, runs: 1, status: succeeded, input: {input_object: {id: "1"}}, output: {change: updated}}
      - expect: {step: make, requests: 1, request: {body: {record: {status: paid}}}}
      - expect:
          step: tell
          request: {method: post, url: "http://${OUTSIDE}/invoices/17", headers: {Authorization: Bearer s3cret}, body: {total: 9007199254740993}}
      - expect: {record: shop/sale/1, data: {invoiced: true, other: null}}
      - expect: {record: shop/sale/2, data: null}

  - name: a test begins with nothing, also at an earlier time
    at: 2020-02-29T23:00:00Z
    steps:
      - expect: {record: crm/client/7, data: null}
      - write: {record: shop/sale/1, data: {status: open, total: 0, client: 7}}
      - expect: {trigger: paid, outcome: not_selected, runs: 0}
      - write: {record: shop/sale/1, merge: {status: paid, total: 5}}
      - expect: {trigger: paid, outcome: requeued}
      - advance: 23h59m59s
      - expect: {trigger: paid, outcome: requeued}
      - advance: 2020-03-01T23:00:00Z
      - expect: {trigger: paid, outcome: expired, runs: 0}

  - name: outcomes have their reasons
    steps:
      - *client
      - write: {record: shop/sale/1, data: {status: paid, total: 0, client: 7}}
      - write: {record: shop/sale/2, data: {status: paid, client: 7}}
      - write: {record: shop/sale/3, data: {status: paid, total: 1, client: 7}, silent: true}
      - expect: {trigger: paid, record: shop/sale/1, outcome: discarded, reason: record.total < 1}
      - expect: {trigger: paid, record: shop/sale/2, outcome: errored}
      - expect: {trigger: paid, record: shop/sale/2, runs: 0}
      - expect: {workflow: invoice, runs: 0, requests: 0}

  - name: failures are retried only as the clock moves
    steps:
      - stub: {step: make, error: out of paper, times: 2}
      - stub: {step: tell, status: 503, headers: {Retry-After: 20}, times: 1}
      - stub: {step: tell, error: connection refused, times: 1}
      - stub: {step: tell, status: 404}
      - *client
      - *sale
      - expect: {step: make, requests: 1}
      - advance: 5m
      - expect: {step: make, requests: 3}
      - expect: {trigger: paid, status: failed, step: tell, requests: 3}

  - name: a worker asks for a delay, and then gives up
    steps:
      - stub: {step: make, error: busy, retry_after: 30m, times: 1}
      - stub: {step: make, error: no such client, final: true}
      - *client
      - *sale
      - advance: 29m
      - expect: {step: make, requests: 1}
      - advance: 2m
      - expect: {trigger: paid, reason: step_failed, step: make, requests: 2}

  - name: a pending step times out until its attempts are used up
    steps:
      - stub: {step: page, pending: true}
      - run: {workflow: print}
      - advance: 15m
      - expect: {workflow: print, status: running, requests: 2}
      - advance: 6m
      - expect: {workflow: print, reason: retries_exhausted, requests: 2}

  - name: a pending step keeps its place for days
    steps:
      - stub: {step: do, pending: true}
      - write: {record: shop/job/1, data: {}}
      - write: {record: shop/job/2, data: {}}
      - advance: 3d
      - expect: {trigger: one-by-one, outcome: held, requests: 1}
      - stub: {step: do, output: done}
      - expect: {trigger: one-by-one, runs: 2, status: succeeded, output: done, requests: 2}

  - name: a debounce and a fan-out
    steps:
      - write: {record: shop/page/1, data: {n: 1}}
      - write: {record: shop/page/1, data: {n: 2}}
      - write: {record: shop/cart/1, data: {lines: [{sku: tea}, {sku: cup}]}}
      - advance: 5m
      - delete: {record: shop/cart/1}
      - expect: {trigger: calm, runs: 1, request: {body: {record: {n: 2}}}}
      - expect: {trigger: calm, runs: 1, reason: debounced}
      - expect: {trigger: lines, inputs: [{sku: tea}, {sku: cup}, {sku: tea}, {sku: cup}]}

  - name: every slot of a schedule fires, in the workspace's zone
    at: 2030-06-01T00:00:00Z
    workspace: {timezone: Europe/Berlin}
    steps:
      - advance: 4h59m
      - expect: {trigger: monthly, runs: 0}
      - advance: 2h1m
      - expect: {trigger: monthly, runs: 3, status: succeeded}

  - name: calls, a broker and a form body
    secrets: {sms: "http://${OUTSIDE}/sms"}
    steps:
      - call: {trigger: signup, body: {email: a@example.com}, query: {source: test}}
      - expect: {trigger: signup, outcome: discarded, runs: 0}
      - call: {trigger: signup, body: {email: a@example.com}, headers: {X-Bot: 1}}
      - call: {trigger: signup, body: {}, status: 422}
      - expect: {trigger: signup, outcome: errored, reason: invalid_input}
      - call: {trigger: signup, body: email=b%40example.com, headers: {Content-Type: application/x-www-form-urlencoded}}
      - expect: {trigger: signup, outcome: executed, status: succeeded, runs: 1}
      - expect: {step: emit, request: {topic: signups, key: b@example.com, body: {email: b@example.com}}}
      - expect: {step: text, request: {url: "http://${OUTSIDE}/sms", body: {To: "+4912"}}}

  - name: calls are signed as their senders sign them
    steps:
      - call: {trigger: stripe, body: {id: evt_1}}
      - call: {trigger: stripe, body: {id: evt_1}}
      - call: {trigger: standard, body: {}}
      - call: {trigger: slack, body: {}}
      - call: {trigger: shopify, body: {}}
      - call: {trigger: plain, body: {}}
      - call: {trigger: ask, body: {question: Why}}
      - expect: {trigger: ask, outcome: executed, input: {question: Why}}
      - expect: {workflow: work, runs: 6}

  - name: app events, with the model's answer
    steps:
      - event: {trigger: mail, data: {subject: spam}}
      - expect: {trigger: mail, outcome: discarded}
      - event: {trigger: mail, id: 5, data: {subject: Invoice}, trusted: {message_id: m5}}
      - event: {trigger: mail, id: 5, data: {subject: Invoice}}
      - stub: {step: responsibility, relevant: false}
      - event: {trigger: mail, data: {subject: Lunch}}
      - expect: {trigger: mail, runs: 1, requests: 1, request: {body: {input: {subject: Invoice}, trusted: {message_id: m5}}}}
      - expect: {trigger: mail, status: skipped, input: {subject: Lunch}}

  - name: a threshold is checked on each morning
    steps:
      - write: {record: ads/ad_metrics/1, data: {ad_id: a, date: 2030-01-07, spend: 101}}
      - expect: {trigger: costly, runs: 0}
      - advance: 10d
      - expect: {trigger: costly, runs: 1}

  - name: the rest of the API is at hand
    steps:
      - api: {path: /v1/workflows/work/pause, body: {hold: true}}
      - run: {workflow: work, input: {n: 1}}
      - expect: {workflow: work, reason: workflow_paused, requests: 0}
      - api: {path: /v1/workflows/work/resume}
      - expect: {workflow: work, status: succeeded, input: {n: 1}}
      - api: {method: GET, path: /v1/workflows/other, status: 404}

  - name: a trigger for each member fires for the owner's setup
    steps:
      - write: {record: shop/news/1, data: {}}
      - api: {method: PUT, path: /v1/workflows/digest/setup, body: {}}
      - write: {record: shop/news/2, data: {}}
      - expect: {trigger: personal, runs: 1}

  - name: an order that is not shipped is chased once
    at: 2027-03-01T09:00:00Z
    steps:
      - write: {record: shop/order/1, data: {status: paid}}
      - write: {record: shop/order/2, data: {status: paid}}
      - advance: 47h59m59s
      - expect: {trigger: chase, runs: 0, outcome: scheduled}
      - write: {record: shop/order/2, merge: {status: shipped}}
      - expect: {trigger: chase, outcome: skipped}
      - advance: 1s
      - expect: {trigger: chase, runs: 1, input: {input_object: {id: "1"}}}

  - name: a date fires in each year, and a count within its window
    steps:
      - write: {record: billing/plan/1, data: {renews_at: 2030-02-10}}
      - write: {record: billing/payment/1, data: {}}
      - advance: 2030-02-07T07:59:59Z
      - expect: {trigger: renewal, runs: 0}
      - write: {record: billing/payment/2, data: {}}
      - expect: {trigger: failures, outcome: counted}
      - write: {record: billing/payment/3, data: {}}
      - expect: {trigger: failures, runs: 1}
      - api: {path: /v1/triggers/costly/disable}
      - advance: 2032-02-07T08:00:00Z
      - expect: {trigger: renewal, runs: 3}

  - name: runs sleep, wait and are decided
    steps:
      - write: {record: shop/claim/1, data: {returned: true}}
      - write: {record: shop/claim/2, data: {returned: true}}
      - write: {record: shop/claim/3, data: {}}
      - write: {record: shop/claim/4, data: {}}
      - advance: 2h
      - expect: {trigger: claims, reason: awaiting_approval, runs: 2}
      - approve: {record: shop/claim/1, comment: Fine}
      - reject: {workflow: refund}
      - write: {record: shop/claim/4, merge: {withdrawn: true}}
      - advance: 8d
      - expect: {step: pay, requests: 1, request: {body: {steps: {ok: {output: {comment: Fine}}}}}}
      - expect: {record: shop/claim/2, reason: rejected}
      - expect: {record: shop/claim/3, reason: approval_timed_out}
      - expect: {record: shop/claim/4, reason: cancel_if}
      - expect: {trigger: claims, record: shop/claim/4, outcome: cancelled}

  - name: webhooks are called with a signature or a token
    steps:
      - call: {connection: billing, body: {payments: [{id: 1}]}}
      - expect: {trigger: failures, outcome: counted}
      - call: {connection: billing, body: {payments: [{id: 2}, {}]}, set_aside: true}
      - expect: {trigger: failures, runs: 1}
      - call: {connection: store, query: {kind: basket}, body: {number: 7, total: 5}}
      - expect: {record: store/basket/7, data: {total: 5}}
