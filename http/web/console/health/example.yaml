workflows:
  example-receipt:
    title: Write a receipt
    steps:
      - id: receipt
        kind: record
        connection: example
        type: receipt
        record_id: "{{ input.input_object.id }}"
        merge: {total: "{{ record.total }}"}

triggers:
  example-large-order:
    title: An order is over 100
    workflow: example-receipt
    kind: activity
    connection: example
    type: order
    when:
      conditions: [{field: total, op: gt, value: 100}]
