workflows:
  invoice:
    steps:
      - {id: send, kind: worker}

triggers:
  paid-sales:
    workflow: invoice
    kind: activity
    connection: shop
    type: sale
    when:
      conditions: [{field: status, op: is, value: paid}]
    requeue_if: blank(lookup('crm/client', record.client))   # wait for the client to arrive
