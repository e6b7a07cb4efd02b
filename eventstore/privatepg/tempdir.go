package privatepg

import "os"

// TempDir makes an empty directory that works as a data directory, also for root. The caller removes it.
func TempDir(prefix string) (string, error) {
	parent := os.TempDir()
	if os.Geteuid() == 0 {
		parent = "/tmp" // TMPDIR may be closed to the account that runs postgres.
	}
	return os.MkdirTemp(parent, prefix)
}
