# The prose of /openapi.json and /docs, in Markdown. Operations are keyed by their id.
introduction: |
  Onset decides when workflows run, and can show why.

  To get a first run: save a workflow and publish it, save a trigger, write a record, and claim the step.
  **Authorize** takes a key, after which **Try it out** calls this server for real.

  - The key decides the workspace. Each operation lists the roles that may call it in `x-roles`.
  - Times are in RFC 3339, and durations read like `90s`, `6h` or `3d`. Numbers in your own data keep every digit.
  - Lists answer `{"items", "next"}`, newest first. Pass `next` as `cursor` until it is null.
  - A read sees every write that was answered before it began, or after 2 s answers with `Onset-Stale: true`.
  - An error is RFC 9457 problem JSON. Branch on its `code`; its `detail` gives the cause and the remedy.
  - Configuration has an `ETag`. Send it as `If-Match`, and a change since then answers 412.
  - `traceparent` and `tracestate` on a write or a start go on to the steps of the runs that it causes.

sections:
  - {name: Records, description: Send the current state of your data. Onset works out what changed.}
  - {name: Connections, description: 'Databases, streams, webhooks and APIs whose rows Onset keeps as records.'}
  - {name: Workflows, description: 'What a run does: a list of steps, in versions.'}
  - {name: Triggers, description: 'When a workflow runs, and the tools that explain, test and replay that.'}
  - {name: Apps, description: 'Providers, logins to their apps, and the sources that triggers read with them.'}
  - {name: Runs, description: 'Reading and repairing runs, and the three calls of a pull worker.'}
  - {name: Tasks, description: 'Work that goes on in the background, such as a replay or an erasure.'}
  - {name: Workspace, description: 'Settings, keys, secrets, and the configuration as a whole.'}
  - {name: People, description: 'Members, their sessions, and their own setups of workflows.'}
  - {name: Modules, description: Workflows and triggers that workspaces share.}
  - {name: Audit, description: The log and its hash chain.}
  - {name: Operations, description: 'Probes, metrics, and the tables that are derived from the log.'}

parameters:
  connection: Where the records come from, such as shop
  type: The type of the records, such as sale
  name: Letters, digits, _, - and .
  id: An id that Onset gave out
  workspace: The workspace's number, as the trigger's url has it
  limit: The most items in a page
  dry_run: Only count, and change nothing
  mode: With merge, each record is a merge patch of the stored one
  format: Of the lines
  workflow: Only of this workflow
  trigger: Only of this trigger
  member: Only of this member
  status: Only in this status
  period: How far back from now
  kind: Only of this kind

operations:
  health: Answers 200 for as long as the process serves, whatever the database does. Use it as a liveness probe.
  ready: Answers 503 while the database is away, read-only or in a newer format. Use it as a readiness probe.
  getMetrics: >
    Prometheus's text format. Totals cover every workspace, so this takes a key of the default one, and only that
    one's queues are named. `onset serve --metrics-listen` serves them whole and without a key.
  getStatus: With `wait`, it answers as soon as every handler has caught up, so a script can wait for what its writes cause.
  getKeyUse: Asking does not use the key up. A request that is still under way may yet do so.
  listProjections: A handler that fails on a page of the log shows its error here, and tries that page again. It never skips one.
  rebuildProjections: >
    Reads the log again while the server goes on, and applies the differences in one transaction. It starts no run.
    The last line holds `findings`, or an `error`.
  verifyProjections: Reads the log again and changes nothing. The last line holds `findings`, each with its difference if it has one.
  listEvents: For browsing. It takes the filters of an export, and unlike one is not itself recorded in the log.
  getAuditHead: Keep the answer elsewhere. `onset audit verify --head` later proves that the log up to there is as it was.
  exportAudit: >
    Oldest first, and without users' data unless `payloads` is set. Filters combine with "and".
    An export is whole only if its last line has `complete`.

  putRecord: >
    The body is the record, a JSON object of up to 1 MiB. A change is an activity, which triggers watch; the same data
    again is `unchanged`. Connections and types need no declaration.
  patchRecord: The body is a JSON merge patch (RFC 7386), in which null removes a field. A record that is not there is created.
  deleteRecord: 'A deletion is an activity, and triggers see the last data. The history stays: erasing removes that.'
  getRecord: Gives the current data, or with `as_of` the data of that moment.
  writeRecords: >
    A JSON array, NDJSON or CSV, stored in its order in one commit. A refusal names the line.
    CSV cells stay text unless the record type declares otherwise.
  writeChanges: Stored all or none. The rules of each change see every other, whatever their order.
  putConnection: >
    Onset starts to read the source at once. A credential must be written as `{{ secret('name') }}`. Saving does not reach the source,
    so check the definition first, or read the connection's `status` afterwards.
  getConnection: The lag and the progress of a snapshot are at most a second old.
  listConnections: Only declared connections are listed. Records that you write yourself need none.
  deleteConnection: Waits a few seconds for a replication slot to be dropped. If that fails, Onset keeps trying and opens an incident.
  getConnectionHistory: The history stays after the connection is deleted.
  checkConnection: Changes nothing. For PostgreSQL, each problem comes with the SQL that fixes it, where there is any.
  resyncConnection: What differs from the records fires triggers. Records that the source no longer has are deleted, unless they are over a tenth.
  pauseConnection: A PostgreSQL source keeps its write-ahead log for as long as the connection is paused.
  resumeConnection: The connection goes on from where it stopped.
  renewConnectionToken: The token is shown only now, and the old one stops working at once. A webhook with a signature has no token.
  callWebhook: One call is one transaction. A message that cannot be mapped is set aside, and the call still succeeds.
  listSetAside: A message is set aside if it cannot be mapped, or if its record is refused. Retention keeps it until it is settled.
  retrySetAside: The messages are mapped with the present definition, oldest first. None of them overwrites newer data.
  discardSetAside: The messages leave the list, and retention then removes them.
  listRecords: >
    The records that exist now, the latest to be created first. With `where`, a page can be short or empty and still
    have a `next`.
  search: >
    Records of any type whose id contains the text, or that have a field equal to it, in any letter case. Exact ids come
    first, then matches in indexed fields, and then the rest. A page can be short or empty and still have a `next`.
    To cancel a search, do not ask for its next page.
  getTimeline: The record's activities, and what each trigger made of them. A record's own entries are only ever added.
  eraseRecord: >
    The record is gone and its id suppressed at once. When the task is done, so is its data, with that of the runs which
    may hold a copy. No trigger fires, and it cannot be undone.
  readmitRecord: Writes to an erased id are answered `suppressed` until this call. It is refused while the erasure's task runs.
  putRecordType: >
    A declaration is optional, and binds the writes that follow it. It can check fields' types, index references for
    `referrers()`, index fields for searches, refuse stale versions, and keep changes of some fields from being activities.
  getRecordType: A type that has records and no declaration is not found.
  deleteRecordType: Later writes of the type are no longer checked.
  listRecordTypes: Only the types that have been declared.
  openSync: >
    A full sync finds deletions in a source that does not report them. Open it, write every record in batches with
    `?sync=`, and finish it. Opening another replaces it.
  finishSync: >
    A task deletes the records that no batch held and nobody changed since the sync opened. If that is over 10% of the
    type, it takes `force`.
  abandonSync: What its batches wrote stays, and nothing is deleted.

  putWorkflow: Creates the workflow or replaces its draft. Runs use the published version, so this changes none until the next publish.
  getWorkflow: Gives the draft, the published version's number and whether it is paused. With `as_of`, it may have been deleted since.
  listWorkflows: Each with its draft and its state.
  deleteWorkflow: Its triggers' later firings are skipped with `workflow_deleted`, and runs that a pause held are cancelled.
  publishWorkflow: The drafts of its triggers take effect in the same commit. A run keeps the version that it began with.
  unpublishWorkflow: New runs are skipped with `workflow_not_published` until the next publish. Those that exist go on.
  pauseWorkflow: New runs are skipped, or with `hold` queued until the resume. The runs under way go on, unless `freeze` is set.
  resumeWorkflow: Runs that the pause held are released in order. Those that it skipped are not made up for.
  runWorkflow: >
    Starts the published version with an input, by default `{}`. With `wait`, the answer is 200 if the run has ended by
    then, however it ended.
  listWorkflowVersions: A version never changes.
  getWorkflowHistory: Each entry has the definition before and after.

  putTrigger: >
    Creates or replaces a trigger, which applies at once unless `draft` is set. Its `kind` decides its other fields.
    The reply to a new `api` trigger holds its token, which is shown only then.
  patchTrigger: >
    The body is a JSON merge patch (RFC 7386). A change of `kind`, `connection` or `type` resets the settings that spoke of
    the old one, and lists them in `reset`. A form's fields and a responsibility stay, where the new kind has them.
  getTrigger: Gives the definition, any draft and the last run. With `as_of`, it may have been deleted since.
  listTriggers: Each with its last run, and a schedule with its next.
  deleteTrigger: Its timeline entries stay, and its waits end as skipped. With `draft`, only the draft is dropped.
  enableTrigger: It never fires for the time that it was off; a replay does that.
  disableTrigger: It starts no more runs. Those that exist go on.
  runTrigger: >
    The trigger's conditions do not apply. A schedule's run has its payload unless `input` is given. A threshold without
    `input` is checked now, and the reply is the first run that the check starts, or 409 `no_run_started`.
  getTriggerHistory: Each entry has the definition before and after.
  testTrigger: >
    Shows each check on a past `activity` or a `sample`. With `"mode": "run"` the workflow's draft runs too, and
    workers and receivers get its steps with `"test": true`.
  backtestTrigger: >
    Evaluates past activities with the values of their time, and starts nothing. `trigger` is a candidate, or a merge patch of
    the saved one. `gained` counts what would fire and never had a run, and `lost` the reverse.
  replayTrigger: >
    A task evaluates past activities by the trigger's current rules. By default it passes over those that wait or have had
    a run, so it is safe to repeat.
  replayActivity: A task evaluates the activity by the trigger's current rules, on the record's current data. Its timeline entries are labelled `REPLAY`. With the id of a run of a call, it replays that call.
  explain: Shows each check with the rules and values of that moment, also where nothing was stored. `reason` names what stopped it. With the id of a run of a call, it explains that call.
  listWaits: Each waits for `requeue_if` to stop holding, and is evaluated again when a record that it read or missed changes.
  sweep: >
    A task evaluates the activities whose last outcome is an error, and those that a trigger made later with an earlier
    `apply_from` never saw. It never repeats a decided outcome.
  previewSchedule: The times are strictly after `after`, and come from the function that the scheduler uses. The minimum interval is not applied.
  listTicks: Slots that passed with no node running, and got no run, appear as one missed range.
  backfill: A task runs the slots from `from` and before `to`. It leaves out those that have a run, so it is safe to repeat.
  callTrigger: >
    The body, as JSON, a form, multipart, XML, text or a CloudEvent, becomes the run's input. A body that does not match the trigger's `fields`
    is answered 422, and recorded as a failed run.
  renewToken: The old token or link stops working at once, on every node. A new token is shown only in this reply.
  revokeLink: An edit of the trigger does not bring it back; `renew-token` makes another.
  listForms: The `form` triggers that can start a run now.
  getForm: In the order in which they are asked.
  submitForm: Only what the form asks reaches the input. The run is marked `attended`, and names you.

  listProviders: The catalogue that `event` and `threshold` triggers choose from.
  getProvider: With how its accounts are connected, and the workspace's app there if it has one.
  putApp: OAuth2 needs an app that is registered at the provider, with the `redirect_url` that reading the provider gives. Its secrets are never shown again.
  deleteApp: No account of the provider can be connected by OAuth2 until another is saved.
  putAccount: >
    Credentials that the provider refuses are not stored. They are kept encrypted, are never shown again, and go only to the
    host of the account's `base_url`.
  authorizeAccount: Open the `url` of the reply within 15 minutes. The provider then sends you back to Onset, which connects the account.
  finishConsent: For a program that handles the provider's redirect itself. A state works once.
  getAccount: With its status, and in `used_by` the triggers and setups that read with it.
  listAccounts: Never with their credentials.
  getAccountHistory: Credentials are in no entry.
  deleteAccount: While it is in use, this is refused with the list, unless `force` is set.
  swapAccount: They all change in one commit, and their sources start from now.
  listChoices: Asks the provider what a setting that is `listed` can be.
  listSources: A source is a provider, an account and settings. Its `gaps` say when events may have been missed.
  loadLatest: Asks the provider, and starts no run. For a threshold trigger it gives the totals as they are now.

  claim: >
    Gives up to `max` steps, waiting up to `wait` for some. Each is yours until its lease runs out, and is then handed out
    again, so make the work idempotent on `run` and `step`.
  complete: >
    Repeating an accepted result succeeds. One whose step has gone to another worker is listed in `refused`; if all are,
    the answer is 409 `stale_lease`.
  extend: Moves the end of each lease to so long from now. Those that are no longer held are listed in `refused`.
  retryRuns: >
    A task resumes the failed runs that match, with the same run ids and delivery ids. With `"version": "published"` they move
    to the published version. With that, a `status`, a `reason` or an `incident`, it also takes runs that wait for their next attempt.
  retryRun: The run goes on at the step that failed, or makes its next attempt now. If it cannot, the error's code says why.
  cancelRuns: A task cancels the unfinished runs that match, newest first. It needs at least one filter.
  rerunRuns: >
    A task reruns the finished runs that match and have no rerun yet. It needs at least one filter. The `repeats` of a dry run
    says how many of the runs have delivered something before.
  listAttempts: Attempts come newest first. Those of an `http` step show the URL and the body that they sent, without secrets.
  listIncidents: An incident opens within a minute of something failing, and resolves within a minute of the recovery.
  getIncident: Its `runs` is the path that lists the runs that it affected.
  listRuns: Filters combine with "and". A member sees only their own.
  summariseRuns: Of the runs since `from`, by status.
  getRun: With its cause, its input, and each step's attempts and output.
  rerun: The run is of the published version, and no rule of the trigger applies.
  cancelRun: A request that is already on its way to a receiver is not called back. Cancelling twice is no error.
  listApprovals: Those that time out soonest come first. A role that may not read the workspace sees only those that it may decide.
  approveRun: Owners may, and the roles that the step names. Only the first decision counts, and a later one gets 409.
  rejectRun: The run ends as skipped, unless the step has `continue`. Only the first decision counts, and a later one gets 409.
  listUpcoming: The timers of triggers, each schedule's next slot, delayed runs, and the runs at a step that has a deadline.
  explainRecord: >
    For a trigger with timers, it explains what had last happened to the record's timer. For any other trigger, it explains
    the record's latest activity.
  eraseRun: A task cancels the run if it is unfinished, and erases its input, outputs and errors, and those of its reruns. Records stay.
  listTasks: Those that you began, and those that Onset begins by the calendar.
  getTask: It has ended once `finished_at` is set. A task survives restarts, and repeats nothing after one.
  cancelTask: What it has done stays done. An erasure cannot be cancelled.

  apply: >
    Publishes the workflows that differ and saves the triggers, in one commit. Applying twice appends nothing, and only
    `prune` deletes; a deletion's `ends` says what goes with it. Where several definitions do not fit the workspace, `errors` lists them.
  getConfiguration: Each workflow's published version, each trigger and each record type. Secrets appear by name alone.
  createWorkspace: Only an owner of the default workspace may. The reply shows an admin's key, once.
  deleteWorkspace: >
    Removes its triggers, workflows, accounts, secrets, members and keys, and cancels its unfinished runs. Its log and its
    name stay, and `onset keys create` opens it again for an export. Its data stays too, unless `erase` is set.
  eraseWorkspace: >
    A task in that workspace erases every payload, definition and secret. The events' facts stay, so the chain still
    verifies. While one erasure is under way, this gives that one.
  getWorkspaceErasure: The latest task that erases it. The data is gone once that is `done`.
  getOverview: What the console's first page shows, for the period that ends now.
  getWorkspace: With the runs that count against its quota.
  patchWorkspace: The body is a JSON merge patch (RFC 7386), in which null brings back a default.
  applyRetention: A task erases the payloads that are older than the workspace's or their type's `retention`. Current data stays.
  createKey: The reply shows it once; only its hash is stored.
  listKeys: Their names and roles, and never the keys themselves.
  revokeKey: It stops working at once, on every node. The last owner cannot be revoked.
  putSecret: >
    It is stored encrypted. Steps read it with `{{ secret('name') }}` at each attempt, so fixing it fixes the runs that
    are retrying.
  deleteSecret: New runs of a workflow that needs it are skipped with `workflow_invalid`.
  listSecrets: No call gives a value back.
  getSigningSecret: Requests of `http` steps are signed with it, as Standard Webhooks.
  rotateSigningSecret: The old one signs too until the overlap ends, so that receivers can change over.

  signIn: The `token` is a Bearer token for 14 days. A wrong workspace, name or password all get the same 401.
  createSignInLink: The link is shown only in this reply, and whoever opens it within a day is signed in as that member.
  getMe: The role and the workspace of this key or session.
  changePassword: It takes a member's session, and not a key.
  addMember: Names are unique in any letter case. A password has at least 10 characters.
  listMembers: With their roles.
  changeMember: Their sessions end.
  removeMember: The triggers and keys that they made go on.
  listSessions: Those of every member.
  closeSession: Its token stops working at once, on every node.
  listOffers: The published workflows that have a `per_member` trigger.
  putSetup: A `per_member` trigger fires once for each setup that is on. `time` and `timezone` replace those of its schedules, and `links` manages your links to public forms.
  getSetup: With the next run of each schedule, and your own link of each public form.
  deleteSetup: The runs that it has started go on.
  listSetups: Those of every member.
  pauseSetup: Nothing fires for you while it is off, and others' setups go on.
  resumeSetup: Slots that passed while it was off never fire.
  pauseMembersSetup: The member can switch it on again.
  resumeMembersSetup: The member can switch it off again.

  publishModule: Each changed definition is the next version. Every workspace can read it, so keep secrets out of it.
  getModule: With the connections that a workspace must map.
  listModules: The latest version of each.
  connectModule: >
    Copies a version's workflows and triggers into the workspace as `MODULE.NAME`, whole or not at all. What a later call
    leaves out stays as it is.
  getConnectedModule: Its version, its switch, and how its connections are mapped.
  listConnectedModules: Also those that are switched off.
  disconnectModule: Their timeline entries stay too.
