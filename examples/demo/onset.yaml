# yaml-language-server: $schema=http://127.0.0.1:8080/configuration.schema.json

record_types:
  usgs/quake:
    fields:
      time: {type: date}
      mag: {type: number}
      type: {type: text}
      place: {type: text}

workflows:
  alert:
    title: Send an alert about a quake
    steps:
      - id: notify
        kind: http
        url: http://127.0.0.1:8081/alerts

triggers:
  strong-quake:
    title: A quake of magnitude 4.5 or more
    workflow: alert
    kind: activity
    connection: usgs
    type: quake
    on: [created, updated]
    discard_if: record.type != 'earthquake' || record.mag < 4.5
