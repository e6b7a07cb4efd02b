package privatepg

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Options adjust a server. With the zero value, commits are durable.
type Options struct {
	// Bin, if set, is the directory of the programs to run, whatever their version.
	Bin string
	// Settings are PostgreSQL settings as name=value. They override the
	// defaults, but not where the server listens.
	Settings []string
	// Environment has further variables for PostgreSQL's programs, as name=value.
	Environment []string
	// Downloader downloads PostgreSQL if none is installed. If it is nil, the download follows HTTPS_PROXY.
	Downloader *http.Client
}

var defaultSettings = []string{
	"fsync=on",
	"synchronous_commit=on",
	"shared_buffers=256MB",
	"max_wal_size=4GB",
	"wal_buffers=16MB",
	"jit=off",
	"max_connections=200",
	"log_checkpoints=off",

	// Even the first line of an error can quote a user's value, so errors go only to the client that caused them.
	// Server messages, FATAL and PANIC are logged.
	"log_min_messages=log",
	"log_error_verbosity=terse",
	"log_min_error_statement=panic",
	"log_parameter_max_length=0",
	"log_parameter_max_length_on_error=0",
}

// privateSettings put the only socket inside the cluster, whose mode is 0700.
// The relative name fits a socket address however long the cluster's path is.
var privateSettings = []string{
	"listen_addresses=",
	"port=" + port,
	"unix_socket_directories=.",
	"unix_socket_permissions=0700",
}

func (o Options) validate() error {
	for _, setting := range o.Settings {
		if name, _, found := strings.Cut(setting, "="); !found || name == "" {
			return fmt.Errorf("write the PostgreSQL setting %q as name=value", setting)
		}
	}
	return nil
}

// serverArguments returns the settings as arguments. If a setting appears twice, PostgreSQL uses the last value.
func (o Options) serverArguments(identity string) []string {
	var args []string
	for _, setting := range slices.Concat(defaultSettings, o.Settings, privateSettings, []string{identity}) {
		args = append(args, "-c", setting)
	}
	return args
}

func (o Options) initdbArguments() []string {
	args := []string{
		"--username=" + role, "--encoding=UTF8", "--locale=C",
		"--auth-local=trust", "--auth-host=reject", "--no-instructions",
	}
	if slices.Contains(o.Settings, "fsync=off") {
		args = append(args, "--no-sync")
	}
	return args
}
