// Command onset is the trigger engine's server and its command line.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"

	"github.com/onset-engine/onset/cmd/onset/connectioncommand"
	"github.com/onset-engine/onset/cmd/onset/exit"
	"github.com/onset-engine/onset/cmd/onset/stepcommand"
	"github.com/onset-engine/onset/cmd/onset/terminal"
)

// version is set by the linker in a release.
var version string

// options are the flags that every command takes.
type options struct {
	DataDir string `type:"path" env:"ONSET_DATA_DIR" placeholder:"DIR" help:"Where the secret key and the private PostgreSQL live."`
	JSON    bool   `name:"json" help:"Print JSON for scripts, one value a line."`
}

type commands struct {
	options
	Serve       serveCommand               `cmd:"" help:"Run the engine and its API."`
	Apply       applyCommand               `cmd:"" help:"Apply the connections, record types, workflows and triggers in YAML files."`
	Validate    validateCommand            `cmd:"" help:"Check configuration files without a server."`
	Test        testCommand                `cmd:"" help:"Run scenarios against configuration files, on a throwaway engine."`
	Export      exportCommand              `cmd:"" help:"Write the configuration as YAML that applies back unchanged."`
	Import      importCommand              `cmd:"" help:"Load records from a CSV, NDJSON or JSON file."`
	Connections connectioncommand.Commands `cmd:"" help:"List, check, pause, resume and resync the connections to databases and streams."`
	Search      searchCommand              `cmd:"" help:"Find records by part of an id, or by a field's value."`
	Timeline    timelineCommand            `cmd:"" help:"Show what happened to a record, and what each trigger decided."`
	Explain     explainCommand             `cmd:"" help:"Say why a trigger did or did not fire."`
	Runs        runsCommand                `cmd:"" help:"List runs, or show one."`
	Upcoming    upcomingCommand            `cmd:"" help:"List what is due, soonest first."`
	Approvals   approvalsCommand           `cmd:"" help:"List the runs that wait for an approval."`
	Approve     approveCommand             `cmd:"" help:"Approve the step that a run waits at."`
	Reject      rejectCommand              `cmd:"" help:"Reject the step that a run waits at."`
	Incidents   incidentsCommand           `cmd:"" help:"List what keeps going wrong."`
	Pause       pauseCommand               `cmd:"" help:"Skip or hold a workflow's new runs, or freeze all its runs."`
	Resume      resumeCommand              `cmd:"" help:"End a workflow's pause."`
	Cancel      cancelCommand              `cmd:"" help:"Stop one unfinished run, or many."`
	Retry       retryCommand               `cmd:"" help:"Take up one failed or stuck run, or many, with the same delivery ids."`
	Rerun       rerunCommand               `cmd:"" help:"Start one run, or many, again from the beginning."`
	Replay      replayCommand              `cmd:"" help:"Evaluate past activities or calls again with a trigger's current rules."`
	Backtest    backtestCommand            `cmd:"" help:"Show what a trigger would have decided about past activities or calls, changing nothing."`
	Work        workCommand                `cmd:"" help:"Turn a command into a worker."`
	Erase       eraseCommand               `cmd:"" help:"Erase a record's or a run's data everywhere, permanently."`
	Audit       auditCommands              `cmd:"" help:"Export the log, and check an export."`
	Projections projectionsCommands        `cmd:"" help:"List, rebuild and verify the tables that are derived from the log."`
	Backup      backupCommand              `cmd:"" help:"Write the database to a file."`
	Restore     restoreCommand             `cmd:"" help:"Load a backup into a new data directory or database."`
	Keys        keysCommands               `cmd:"" help:"Make API keys."`
	Secrets     secretsCommands            `cmd:"" help:"Set, list and delete the secrets that steps use."`
	Token       tokenCommand               `cmd:"" help:"Replace an API trigger's token, and print the new one."`
	SignInLink  signInLinkCommand          `cmd:"" help:"Print a link that signs a member in to the console once."`
	Completion  kongcompletion.Completion  `cmd:"" help:"Set up completion for bash, zsh or fish."`
	Version     versionCommand             `cmd:"" help:"Print the version."`
}

const description = `Onset decides when workflows run, and can show why.

Start with: onset serve --demo

Commands find the server through ONSET_URL and ONSET_API_KEY, or else through the data directory.`

type versionCommand struct{}

func (versionCommand) Help() string { return examples("onset version", "onset version --json") }

func (versionCommand) Run(o *options) error {
	if o.JSON {
		return terminal.PrintJSON(struct {
			Version string `json:"version"`
		}{currentVersion()})
	}
	_, err := fmt.Println("onset", currentVersion())
	return err
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	if err := run(stepcommand.WithInheritedRun(ctx), os.Args[1:]); err != nil {
		os.Exit(fail(ctx, err))
	}
}

func run(ctx context.Context, args []string) error {
	var root commands
	parser := kong.Must(&root, kong.Name("onset"), kong.Description(description), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(&root.options), kong.BindToProvider(root.connections))
	kongcompletion.Register(parser)
	parsed, err := parser.Parse(expandAliases(args))
	if err != nil {
		return exit.Usagef("%v; see onset --help", err)
	}
	return parsed.Run()
}

// expandAliases turns "help", "--version" and an empty command line into the arguments that the parser knows.
func expandAliases(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(args[1:], "--help")
	case args[0] == "--version":
		return append([]string{"version"}, args[1:]...)
	}
	return args
}

// examples formats example command lines for a command's help.
var examples = terminal.Examples

// fail prints an error, and returns the exit code.
func fail(ctx context.Context, err error) int {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		terminal.Note("onset: %s", line)
	}
	if ctx.Err() != nil {
		return exit.Interrupted
	}
	return exit.Code(err)
}
