package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/onset-engine/onset/eventstore/privatepg"
)

// The places for a password in a connection string, which is a URL or a list of keywords.
var (
	passwordInAuthority = regexp.MustCompile(`^(\w+://[^:/?]*):[^/?]*@`)
	passwordInQuery     = regexp.MustCompile(`([?&])password=[^&]*&?`)
	passwordKeyword     = regexp.MustCompile(`(^|\s)password\s*=\s*('(\\.|[^'\\])*'|(\\.|\S)*)`)
)

func withoutPassword(url string) string {
	if !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://") {
		return passwordKeyword.ReplaceAllString(url, "")
	}
	return strings.TrimRight(passwordInQuery.ReplaceAllString(passwordInAuthority.ReplaceAllString(url, "$1@"), "$1"), "?&")
}

// runTool runs a program of PostgreSQL's on the database. The password goes in
// its environment, as anyone on the machine can read its arguments.
func (db database) runTool(ctx context.Context, stdout io.Writer, name string, args ...string) error {
	config, err := db.config()
	if err != nil {
		return err
	}
	tool, err := db.tool(ctx, name, append([]string{"--no-password", "--dbname=" + withoutPassword(db.url)}, args...)...)
	if err != nil {
		return err
	}
	if tool.Stdout = stdout; config.Password != "" {
		tool.Env = append(os.Environ(), "PGPASSWORD="+config.Password)
	}
	return runQuietly(tool)
}

func (db database) tool(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	path, err := privatepg.Tool(ctx, string(db.dir), name)
	return exec.CommandContext(ctx, path, args...), err
}

// runQuietly makes the program's complaints the error.
func runQuietly(tool *exec.Cmd) error {
	var complaints bytes.Buffer
	tool.Stderr = &complaints
	if err := tool.Run(); err != nil {
		return fmt.Errorf("%s", cmp.Or(strings.TrimSpace(complaints.String()), tool.Path+": "+err.Error()))
	}
	return nil
}
