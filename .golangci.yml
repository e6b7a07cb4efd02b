version: "2"
run:
  tests: true
issues: {max-issues-per-linter: 0, max-same-issues: 0}
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    # Imports point one way. Each rule names its own package, and then those that the package may import.
    # A YAML alias can only refer to a line above it, so the order of the rules is the order of the packages.
    depguard:
      rules:
        domain:
          {files: ["**/domain/**", "!$test"], list-mode: lax, deny: [&onset {pkg: github.com/onset-engine/onset/, desc: "see the order of the folders in docs/architecture.md"}], allow: [&domain github.com/onset-engine/onset/domain]}
        eventstore:
          {files: ["**/eventstore/**", "!$test"], list-mode: lax, deny: [*onset], allow: [&eventstore github.com/onset-engine/onset/eventstore, github.com/onset-engine/onset/migrations, github.com/onset-engine/onset/domain/data, github.com/onset-engine/onset/domain/event, github.com/onset-engine/onset/domain/refusal]}
        projections:
          {files: ["**/projections/**", "!$test"], list-mode: lax, deny: [*onset], allow: [&projections github.com/onset-engine/onset/projections, *domain, *eventstore]}
        handlers:
          {files: ["**/handlers/**", "!$test"], list-mode: lax, deny: [*onset, {pkg: github.com/gofiber, desc: "only http knows Fiber"}], allow: [github.com/onset-engine/onset/handlers, *domain, *eventstore, *projections]}
        http:
          {files: ["**/http/**", "!$test"], list-mode: lax, deny: [{pkg: github.com/onset-engine/onset/cmd, desc: "cmd wires the rest together"}, {pkg: github.com/jackc/pgx, desc: "http holds no SQL"}]}

        domain/refusal:
          {files: ["**/domain/refusal/**", "!$test"], list-mode: lax, deny: [&later-domain {pkg: github.com/onset-engine/onset/domain/, desc: "add it to this package's rule in .golangci.yml, if it comes earlier there"}], allow: [&refusal github.com/onset-engine/onset/domain/refusal]}
        domain/data:
          {files: ["**/domain/data/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&data github.com/onset-engine/onset/domain/data, *refusal]}
        domain/yamljson:
          {files: ["**/domain/yamljson/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [*refusal, *data]}
        domain/kinds:
          {files: ["**/domain/kinds/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&kinds github.com/onset-engine/onset/domain/kinds, *refusal, *data]}
        domain/times:
          {files: ["**/domain/times/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&times github.com/onset-engine/onset/domain/times, *refusal]}
        domain/reason:
          {files: ["**/domain/reason/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&reason github.com/onset-engine/onset/domain/reason, *refusal]}
        domain/redact:
          {files: ["**/domain/redact/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&redact github.com/onset-engine/onset/domain/redact, *data]}
        domain/rules:
          {files: ["**/domain/rules/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&rules github.com/onset-engine/onset/domain/rules, *refusal, *data, *times]}
        domain/schedule:
          {files: ["**/domain/schedule/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&schedule github.com/onset-engine/onset/domain/schedule, *refusal]}
        domain/metrics:
          {files: ["**/domain/metrics/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&metrics github.com/onset-engine/onset/domain/metrics, *refusal, *data]}
        domain/event:
          {files: ["**/domain/event/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&event github.com/onset-engine/onset/domain/event, *refusal, *data]}
        domain/schema:
          {files: ["**/domain/schema/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&schema github.com/onset-engine/onset/domain/schema, *refusal, *data]}
        domain/content:
          {files: ["**/domain/content/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&content github.com/onset-engine/onset/domain/content, *refusal, *data, *schema]}
        domain/record:
          {files: ["**/domain/record/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&record github.com/onset-engine/onset/domain/record, *refusal, *data, *times, *rules, *event]}
        domain/access:
          {files: ["**/domain/access/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&access github.com/onset-engine/onset/domain/access, *refusal, *times, *event]}
        domain/workflow:
          {files: ["**/domain/workflow/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&workflow github.com/onset-engine/onset/domain/workflow, *access, *refusal, *data, *content, *kinds, *times, *rules, *event, *record]}
        domain/provider:
          {files: ["**/domain/provider/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&provider github.com/onset-engine/onset/domain/provider, *refusal, *data, *times, *event, *schema]}
        domain/run:
          {files: ["**/domain/run/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&run github.com/onset-engine/onset/domain/run, *refusal, *data, *times, *reason, *rules, *event, *record, *workflow]}
        domain/source:
          {files: ["**/domain/source/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&source github.com/onset-engine/onset/domain/source, *data, *times, *reason, *event, *record, *provider, *run]}
        domain/workspace:
          {files: ["**/domain/workspace/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&workspace github.com/onset-engine/onset/domain/workspace, *refusal, *data, *times, *rules, *event, *record, *workflow, *provider, *access]}
        domain/timer:
          {files: ["**/domain/timer/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&timer github.com/onset-engine/onset/domain/timer, *refusal, *data, *times, *reason, *rules, *event]}
        domain/count:
          {files: ["**/domain/count/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&count github.com/onset-engine/onset/domain/count, *refusal, *times, *event]}
        domain/sender:
          {files: ["**/domain/sender/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&sender github.com/onset-engine/onset/domain/sender, *refusal, *data, *rules]}
        domain/trigger:
          {files: ["**/domain/trigger/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&trigger github.com/onset-engine/onset/domain/trigger, *sender, *timer, *count, *refusal, *data, *content, *kinds, *times, *reason, *rules, *schedule, *metrics, *event, *schema, *record, *workflow, *provider, *run, *source, *workspace]}
        domain/connection:
          {files: ["**/domain/connection/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&connection github.com/onset-engine/onset/domain/connection, *sender, *refusal, *data, *content, *times, *rules, *event, *record, *workflow, *trigger]}
        domain/rename:
          {files: ["**/domain/rename/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&rename github.com/onset-engine/onset/domain/rename, *event]}
        domain/lint:
          {files: ["**/domain/lint/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [github.com/onset-engine/onset/domain/lint, *data, *rules, *record, *workflow, *provider, *trigger]}
        domain/module:
          {files: ["**/domain/module/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&module github.com/onset-engine/onset/domain/module, *refusal, *data, *event, *workflow, *trigger]}
        domain/task:
          {files: ["**/domain/task/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&task github.com/onset-engine/onset/domain/task, *refusal, *data, *times, *reason, *event, *record, *workflow, *run, *source, *workspace, *trigger]}
        domain/incident:
          {files: ["**/domain/incident/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&incident github.com/onset-engine/onset/domain/incident, *connection, *refusal, *times, *reason, *event, *workflow, *provider, *run, *source, *trigger]}
        domain/catalog:
          {files: ["**/domain/catalog/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&catalog github.com/onset-engine/onset/domain/catalog, *rename, *connection, *refusal, *data, *times, *reason, *event, *record, *workflow, *provider, *run, *source, *access, *workspace, *trigger, *module, *task]}
        domain/decide:
          {files: ["**/domain/decide/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&decide github.com/onset-engine/onset/domain/decide, *connection, *refusal, *data, *reason, *event, *record, *workflow, *provider, *access, *workspace, *trigger, *module, *task, *catalog]}
        domain/registry:
          {files: ["**/domain/registry/**", "!$test"], list-mode: lax, deny: [*later-domain], allow: [&registry github.com/onset-engine/onset/domain/registry, *rename, *connection, *count, *data, *event, *record, *workflow, *provider, *run, *source, *access, *workspace, *trigger, *module, *task, *incident]}

        eventstore/panics:
          {files: ["**/eventstore/panics/**", "!$test"], list-mode: lax, deny: [&later-eventstore {pkg: github.com/onset-engine/onset/eventstore/, desc: "add it to this package's rule in .golangci.yml, if it comes earlier there"}], allow: [&panics github.com/onset-engine/onset/eventstore/panics]}
        eventstore/wakeup:
          {files: ["**/eventstore/wakeup/**", "!$test"], list-mode: lax, deny: [*later-eventstore], allow: [&wakeup github.com/onset-engine/onset/eventstore/wakeup]}
        eventstore/block:
          {files: ["**/eventstore/block/**", "!$test"], list-mode: lax, deny: [*later-eventstore], allow: [github.com/onset-engine/onset/eventstore/block]}
        eventstore/fairness:
          {files: ["**/eventstore/fairness/**", "!$test"], list-mode: lax, deny: [*later-eventstore], allow: [&fairness github.com/onset-engine/onset/eventstore/fairness]}
        eventstore/postgres:
          {files: ["**/eventstore/postgres/**", "!$test"], list-mode: lax, deny: [*later-eventstore], allow: [&postgres github.com/onset-engine/onset/eventstore/postgres, *panics, *wakeup]}
        eventstore/table:
          {files: ["**/eventstore/table/**", "!$test"], list-mode: lax, deny: [*later-eventstore], allow: [&table github.com/onset-engine/onset/eventstore/table, *panics]}

        handlers/poller:
          {files: ["**/handlers/poller/**", "!$test"], list-mode: lax, deny: [&later-handlers {pkg: github.com/onset-engine/onset/handlers/, desc: "add it to this package's rule in .golangci.yml, if it comes earlier there"}], allow: [&poller github.com/onset-engine/onset/handlers/poller]}
        handlers/egress:
          {files: ["**/handlers/egress/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&egress github.com/onset-engine/onset/handlers/egress]}
        handlers/llm:
          {files: ["**/handlers/llm/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&llm github.com/onset-engine/onset/handlers/llm]}
        handlers/broker:
          {files: ["**/handlers/broker/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&broker github.com/onset-engine/onset/handlers/broker, *egress]}
        handlers/inbound:
          {files: ["**/handlers/inbound/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&inbound github.com/onset-engine/onset/handlers/inbound]}
        handlers/audit:
          {files: ["**/handlers/audit/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&audit github.com/onset-engine/onset/handlers/audit]}
        handlers/runops:
          {files: ["**/handlers/runops/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&runops github.com/onset-engine/onset/handlers/runops]}
        handlers/evaluator:
          {files: ["**/handlers/evaluator/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&evaluator github.com/onset-engine/onset/handlers/evaluator, *poller, *runops]}
        handlers/runner:
          {files: ["**/handlers/runner/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&runner github.com/onset-engine/onset/handlers/runner, *poller, *egress, *llm, *broker, *runops]}
        handlers/background:
          {files: ["**/handlers/background/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&background github.com/onset-engine/onset/handlers/background, *poller, *runops, *evaluator]}
        handlers/timers:
          {files: ["**/handlers/timers/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&timers github.com/onset-engine/onset/handlers/timers, *poller, *runops, *evaluator, *background]}
        handlers/scheduler:
          {files: ["**/handlers/scheduler/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&scheduler github.com/onset-engine/onset/handlers/scheduler, *poller, *runops, *background]}
        handlers/calls:
          {files: ["**/handlers/calls/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&calls github.com/onset-engine/onset/handlers/calls, *runops, *background]}
        handlers/apps:
          {files: ["**/handlers/apps/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&apps github.com/onset-engine/onset/handlers/apps, *poller, *egress, *inbound, *runops, *runner]}
        handlers/clock:
          {files: ["**/handlers/clock/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&clock github.com/onset-engine/onset/handlers/clock, *poller, *runops, *background, *apps]}
        handlers/call:
          {files: ["**/handlers/call/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&call github.com/onset-engine/onset/handlers/call, *runops, *evaluator, *apps]}
        handlers/incidents:
          {files: ["**/handlers/incidents/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&incidents github.com/onset-engine/onset/handlers/incidents, *poller, *egress, *runner, *background, *call]}
        handlers/approvals:
          {files: ["**/handlers/approvals/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&approvals github.com/onset-engine/onset/handlers/approvals, *runops, *call]}
        handlers/address:
          {files: ["**/handlers/address/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&address github.com/onset-engine/onset/handlers/address, *call]}
        handlers/openid:
          {files: ["**/handlers/openid/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&openid github.com/onset-engine/onset/handlers/openid]}
        handlers/auth:
          {files: ["**/handlers/auth/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&auth github.com/onset-engine/onset/handlers/auth, *call, *openid]}
        handlers/records:
          {files: ["**/handlers/records/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&records github.com/onset-engine/onset/handlers/records, *runops, *evaluator, *call]}
        handlers/search:
          {files: ["**/handlers/search/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [github.com/onset-engine/onset/handlers/search, *background, *call]}
        handlers/workers:
          {files: ["**/handlers/workers/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&workers github.com/onset-engine/onset/handlers/workers, *poller, *runops, *call]}
        handlers/forms:
          {files: ["**/handlers/forms/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&forms github.com/onset-engine/onset/handlers/forms, *runops, *call, *address]}
        handlers/accounts:
          {files: ["**/handlers/accounts/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&accounts github.com/onset-engine/onset/handlers/accounts, *apps, *call]}
        handlers/prune:
          {files: ["**/handlers/prune/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [github.com/onset-engine/onset/handlers/prune, *poller, *evaluator, *auth, *accounts]}
        handlers/config:
          {files: ["**/handlers/config/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&config github.com/onset-engine/onset/handlers/config, *llm, *runner, *apps, *call, *address, *accounts]}
        handlers/runs:
          {files: ["**/handlers/runs/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&runs github.com/onset-engine/onset/handlers/runs, *poller, *runops, *evaluator, *background, *calls, *scheduler, *apps, *call, *forms]}
        handlers/analysis:
          {files: ["**/handlers/analysis/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&analysis github.com/onset-engine/onset/handlers/analysis, *runops, *evaluator, *calls, *apps, *call, *accounts, *config, *runs]}
        handlers/connections:
          {files: ["**/handlers/connections/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&connections github.com/onset-engine/onset/handlers/connections, *poller, *egress, *broker, *inbound, *runops, *call, *records, *config, *apps, *address]}
        handlers/hooks:
          {files: ["**/handlers/hooks/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&hooks github.com/onset-engine/onset/handlers/hooks, *inbound, *runops, *call, *connections]}
        handlers/admin:
          {files: ["**/handlers/admin/**", "!$test"], list-mode: lax, deny: [*later-handlers], allow: [&admin github.com/onset-engine/onset/handlers/admin, *audit, *background, *call, *auth, *accounts, *config]}

        http/web/builder/form:
          {files: ["**/http/web/builder/form/**", "!$test"], list-mode: lax, deny: [&later-web {pkg: github.com/onset-engine/onset/http/web/, desc: "add it to this package's rule in .golangci.yml, if it comes earlier there"}], allow: [&ui github.com/onset-engine/onset/http/web/ui]}
        http/web/builder/page:
          {files: ["**/http/web/builder/page/**", "!$test"], list-mode: lax, deny: [*later-web], allow: [*ui, &form github.com/onset-engine/onset/http/web/builder/form]}
        http/web/builder/kinds:
          {files: ["**/http/web/builder/kinds/**", "!$test"], list-mode: lax, deny: [*later-web], allow: [*ui, *form, &page github.com/onset-engine/onset/http/web/builder/page]}
        http/web/builder/connectionpages:
          {files: ["**/http/web/builder/connectionpages/**", "!$test"], list-mode: lax, deny: [*later-web], allow: [*ui, *form, *page, &form-kinds github.com/onset-engine/onset/http/web/builder/kinds]}
        http/web/builder/credentials:
          {files: ["**/http/web/builder/credentials/**", "!$test"], list-mode: lax, deny: [*later-web], allow: [*ui, *form, *page, *form-kinds]}
        http/web/builder/editors:
          {files: ["**/http/web/builder/editors/**", "!$test"], list-mode: lax, deny: [*later-web], allow: [*ui, *form, *page, *form-kinds]}
        http/web/builder/settings:
          {files: ["**/http/web/builder/settings/**", "!$test"], list-mode: lax, deny: [*later-web], allow: [*ui, *form, *page, *form-kinds]}
        http/web/builder/workflows:
          {files: ["**/http/web/builder/workflows/**", "!$test"], list-mode: lax, deny: [*later-web], allow: [*ui, *form, *page, *form-kinds]}

        cmd/onset/terminal:
          {files: ["**/cmd/onset/terminal/**", "!$test"], list-mode: lax, deny: [&later-cmd {pkg: github.com/onset-engine/onset/cmd/, desc: "add it to this package's rule in .golangci.yml, if it comes earlier there"}], allow: [&terminal github.com/onset-engine/onset/cmd/onset/terminal]}
        cmd/onset/exit:
          {files: ["**/cmd/onset/exit/**", "!$test"], list-mode: lax, deny: [*later-cmd], allow: [&exit github.com/onset-engine/onset/cmd/onset/exit, *terminal]}
        cmd/onset/outfile:
          {files: ["**/cmd/onset/outfile/**", "!$test"], list-mode: lax, deny: [*later-cmd], allow: [&outfile github.com/onset-engine/onset/cmd/onset/outfile, *terminal]}
        cmd/onset/datadir:
          {files: ["**/cmd/onset/datadir/**", "!$test"], list-mode: lax, deny: [*later-cmd], allow: [&datadir github.com/onset-engine/onset/cmd/onset/datadir, *exit, *outfile]}
        cmd/onset/database:
          {files: ["**/cmd/onset/database/**", "!$test"], list-mode: lax, deny: [*later-cmd], allow: [*terminal, *exit, *datadir, github.com/onset-engine/onset/cmd/onset/engine]}
        # This command reaches the engine only through the API.
        cmd/onset/connectioncommand:
          {files: ["**/cmd/onset/connectioncommand/**", "!$test"], list-mode: lax, deny: [*onset], allow: [*terminal, *exit, *domain, github.com/onset-engine/onset/http/client]}
  exclusions:
    presets: [comments, std-error-handling]
    rules:
      # The JSON library has this option, and staticcheck does not know it.
      - {linters: [staticcheck], text: "unknown `embed` tag option"}
      # These methods implement an interface, whose other implementations do fail.
      - {linters: [unparam], path: http/web/builder/form/, text: "read - result 0"}
formatters:
  enable: [gofmt]
