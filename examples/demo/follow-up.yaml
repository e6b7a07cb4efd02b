# yaml-language-server: $schema=http://127.0.0.1:8080/configuration.schema.json

workflows:
  follow-up:
    title: Say that a quake is still strong
    steps:
      - id: notify
        kind: http
        url: http://127.0.0.1:8081/follow-ups

triggers:
  still-strong:
    title: A magnitude that has stayed at 4.5 or more for 15 seconds
    workflow: follow-up
    kind: activity
    connection: usgs
    type: quake
    when:
      conditions: [{field: mag, op: gte, value: 4.5}]
      for: 15s
