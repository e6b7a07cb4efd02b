workflows:
  classify:
    title: Give a quake its class
    steps:
      - id: classify
        kind: worker

triggers:
  classify-quake:
    workflow: classify
    kind: activity
    connection: usgs
    type: quake
    on: [created]
