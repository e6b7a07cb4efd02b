# When a user is updated, refresh that user and every user who names them as a child.
#
#   onset apply -f examples/family/onset.yaml

record_types:
  app/user:
    fields:
      children: {type: list, references: app/user}

workflows:
  refresh-profile:
    title: Refresh a user's profile
    steps:
      - id: refresh
        kind: worker

triggers:
  family:
    title: An updated user, and their parents
    workflow: refresh-profile
    kind: activity
    connection: app
    type: user
    on: [updated]
    input:
      mode: fanout
      expression: >-
        ([activity.ref] + referrers('app/user', 'children', activity.ref.id).filter(parent, parent != activity.ref))
        .map(user, {'input_object': user})
