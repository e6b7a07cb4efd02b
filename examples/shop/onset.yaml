connections:
  app:
    kind: postgres
    url: "{{ secret('app-db') }}"
    tables:
      - {table: customers, exclude: [card_number]}
      - {table: orders}
      - {table: order_lines}

workflows:
  pack:
    steps:
      - {id: pack, kind: worker}

triggers:
  paid-orders:
    workflow: pack
    kind: activity
    connection: app
    type: orders
    when:
      conditions: [{field: status, op: is, value: paid}]
    discard_if: lookup('app/customers', record.customer_id).blocked
