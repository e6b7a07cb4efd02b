# Every night, send a reminder for each overdue invoice, however many there are.
# The bulk step goes through the records a page at a time, and after a crash it
# goes on where it was.
workflows:
  remind:
    title: Remind one customer
    steps:
      - id: send
        kind: worker

  find-overdue:
    title: Find the overdue invoices
    steps:
      - id: each
        kind: bulk
        workflow: remind
        connection: billing
        type: invoice
        where: record.status == 'open' && timestamp(record.due) < now - duration(input.grace)

triggers:
  nightly:
    workflow: find-overdue
    kind: schedule
    repeat: {every: day, at: "02:30"}
    timezone: Europe/Berlin
    overlap: skip
    payload: {grace: 72h}
