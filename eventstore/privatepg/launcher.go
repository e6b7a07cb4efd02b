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
	// byDescriptor is set when the account cannot walk to the cluster, and is
	// handed the open directory instead.
	byDescriptor bool
}

// admit gives the account a way to the cluster, and changes no permission
// outside the data directory.
func (l *launcher) admit(d directory) error {
	if l.account.dropped == nil {
		return nil
	}
	info, err := os.Stat(string(d))
	if err != nil {
		return err
	}
	closed := l.account.barrier(filepath.Dir(string(d)))
	switch {
	case closed == "":
		return os.Chmod(string(d), info.Mode()|0o011)
	case canPassDirectory():
		// A closed data directory keeps ".." from leading the account to
		// whatever else lies behind the barrier.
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
	cmd.Dir, cmd.Env = "/", childEnvironment()
	cmd.Stdout, cmd.Stderr = log.file, log.file
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: l.account.dropped}
	stopWithParent(cmd.SysProcAttr)
	return startChild(cmd)
}

// keepFreedMemory stops glibc from giving back, and then faulting in again, the few MB that each COPY takes.
const keepFreedMemory = "GLIBC_TUNABLES=glibc.malloc.trim_threshold=8388608:glibc.malloc.mmap_threshold=4194304"

// childEnvironment withholds the caller's secrets and its PG* variables.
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
