package database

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

// These match a password in a connection string, which is a URL or a list of keywords.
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

// runTool runs a PostgreSQL program on the database. The password is passed in the environment, because every user
// of the machine can read a program's arguments.
func (db Database) runTool(ctx context.Context, stdout io.Writer, name string, args ...string) error {
	config, err := db.config()
	if err != nil {
		return err
	}
	tool, err := db.tool(ctx, name, append([]string{"--no-password", "--dbname=" + withoutPassword(db.URL)}, args...)...)
	if err != nil {
		return err
	}
	if tool.Stdout = stdout; config.Password != "" {
		tool.Env = append(os.Environ(), "PGPASSWORD="+config.Password)
	}
	return runQuietly(tool)
}

func (db Database) tool(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	path, err := privatepg.Tool(ctx, string(db.Dir), name)
	return exec.CommandContext(ctx, path, args...), err
}

// runQuietly runs a program. If the program fails, its standard error becomes the error.
func runQuietly(tool *exec.Cmd) error {
	var stderr bytes.Buffer
	tool.Stderr = &stderr
	if err := tool.Run(); err != nil {
		return fmt.Errorf("%s", cmp.Or(strings.TrimSpace(stderr.String()), tool.Path+": "+err.Error()))
	}
	return nil
}
