# The trigger of onset.yaml, which missed the sales that the shop calls settled.
triggers:
  paid-sales:
    workflow: invoice
    kind: activity
    connection: shop
    type: sale
    when:
      conditions: [{field: status, op: one_of, value: [paid, settled]}]
    requeue_if: blank(lookup('crm/client', record.client))
