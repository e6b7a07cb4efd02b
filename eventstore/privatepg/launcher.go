package privatepg

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// launcher runs PostgreSQL's programs as the account that owns the cluster.
type launcher struct {
	bin     string
	account account
	// environment is added to the minimal environment of each program.
	environment []string
	// byDescriptor is set when the account cannot reach the cluster by its path. The program then inherits the
	// open directory.
	byDescriptor bool
}

// grantAccess lets the account reach the cluster. It changes no permission outside the data directory.
func (l *launcher) grantAccess(d directory) error {
	if l.account.credential == nil {
		return nil
	}
	info, err := os.Stat(string(d))
	if err != nil {
		return err
	}
	closed := l.account.firstClosedDir(filepath.Dir(string(d)))
	switch {
	case closed == "":
		return os.Chmod(string(d), info.Mode()|0o011)
	case canPassDirectory():
		// The data directory stays closed, so that the account cannot use ".." to reach other files under the
		// directory that it may not enter.
		l.byDescriptor = true
		return os.Chmod(string(d), 0o700)
	default:
		return fmt.Errorf("PostgreSQL does not run as root, and no other user can enter %s; choose a data "+
			"directory outside it, such as /var/lib/onset, or run Onset as another user", closed)
	}
}

// launch starts a program on a cluster, with its output in the log.
func (l launcher) launch(program, cluster string, log serverLog, args ...string) (*child, error) {
	cmd := exec.Command(filepath.Join(l.bin, program))
	if l.byDescriptor {
		dir, err := os.Open(cluster)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		cmd.ExtraFiles, cluster = []*os.File{dir}, "/proc/self/fd/3"
	}
	cmd.Args = slices.Concat(cmd.Args, []string{"-D", cluster}, args)
	cmd.Dir, cmd.Env = "/", append(childEnvironment(), l.environment...)
	cmd.Stdout, cmd.Stderr = log.file, log.file
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: l.account.credential}
	stopWithParent(cmd.SysProcAttr)
	return startChild(cmd)
}

// keepFreedMemory stops glibc from returning the few MB that each COPY uses to the kernel, only to fault them in
// again.
const keepFreedMemory = "GLIBC_TUNABLES=glibc.malloc.trim_threshold=8388608:glibc.malloc.mmap_threshold=4194304"

// childEnvironment returns a minimal environment, without the caller's secrets and PG* variables.
func childEnvironment() []string {
	env := []string{"LC_ALL=C", "TZ=UTC", keepFreedMemory}
	for _, entry := range os.Environ() {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case "PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH":
			env = append(env, entry)
		}
	}
	return env
}
