package privatepg

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// account is who runs postgres. The zero value is the caller itself; root,
// which postgres refuses, drops to another.
type account struct {
	dropped *syscall.Credential
}

// accountFor keeps to the owner of an existing cluster, so that a cluster made
// as nobody still starts once a postgres user has appeared.
func accountFor(cluster string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	info, err := os.Stat(cluster)
	if errors.Is(err, fs.ErrNotExist) {
		return unprivilegedAccount()
	}
	if err != nil {
		return account{}, err
	}
	owner := info.Sys().(*syscall.Stat_t)
	if owner.Uid == 0 {
		return account{}, fmt.Errorf("%[1]s belongs to root, as whom PostgreSQL does not run; "+
			"give it to another user: chown -R postgres: %[1]q", cluster)
	}
	return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
}

func unprivilegedAccount() (account, error) {
	for _, name := range []string{"postgres", "nobody"} {
		found, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// The ids are signed because nobody is -2 on macOS.
		uid, uidErr := strconv.ParseInt(found.Uid, 10, 64)
		gid, gidErr := strconv.ParseInt(found.Gid, 10, 64)
		if uidErr == nil && gidErr == nil && uid != 0 {
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
		}
	}
	return account{}, errors.New("PostgreSQL does not run as root, and there is no user postgres or nobody; " +
		"create one, or run Onset as another user")
}

func (a account) own(path string) error {
	if a.dropped == nil {
		return nil
	}
	return os.Lchown(path, int(a.dropped.Uid), int(a.dropped.Gid))
}

// barrier returns the outermost directory on the way to dir, itself included,
// that the account may not enter, or "" if there is none.
func (a account) barrier(dir string) string {
	if a.dropped == nil {
		return ""
	}
	if parent := filepath.Dir(dir); parent != dir {
		if closed := a.barrier(parent); closed != "" {
			return closed
		}
	}
	if info, err := os.Stat(dir); err != nil || info.Mode()&a.searchBit(info) == 0 {
		return dir
	}
	return ""
}

// searchBit is the permission bit that decides whether the account may enter.
func (a account) searchBit(dir fs.FileInfo) fs.FileMode {
	switch owner := dir.Sys().(*syscall.Stat_t); {
	case owner.Uid == a.dropped.Uid:
		return 0o100
	case owner.Gid == a.dropped.Gid:
		return 0o010
	default:
		return 0o001
	}
}
