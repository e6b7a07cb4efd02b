package install_test

import (
	"debug/buildinfo"
	"debug/elf"
	"flag"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onset-engine/onset/cmd/onset/extratest"
	"github.com/onset-engine/onset/eventstore/pgtest"
)

const version = "v0.0.1"

var fromGit = flag.Bool("git", false, "also install by go install from a git URL, which compiles everything again")

func TestExtra_OnsetRunsItsQuickStartWhereverItIsInstalled(t *testing.T) {
	extratest.Needs(t, "bash", "curl", "git", "make", "psql", "shasum", "tar")
	dir := pgtest.Dir(t)
	require.NoError(t, os.Chmod(dir, 0o755))
	builder := cloneCheckout(t, dir)
	require.Contains(t, builder.run(t, "make --dry-run "+strings.TrimPrefix(fenceWith(t, "README.md", "make run"), "make")), "\n"+startDemo+"\n")

	builder.run(t, fenceWith(t, "README.md", "make dist"))
	builder.run(t, `cd dist && shasum -c SHA256SUMS && mkdir ../../archive && tar -xzf *.tar.gz -C ../../archive --strip-components 1`)
	require.Equal(t, "onset "+version+"\n", builder.run(t, `"$GOBIN/onset" version && rm "$GOBIN/onset"`))
	requireNotices(t, filepath.Join(dir, "archive"))
	installs := []string{"archive"}
	if *fromGit {
		installFromGit(t, builder, dir)
		installs = append(installs, "git")
	}
	require.NoError(t, os.RemoveAll(builder.dir))

	for _, from := range installs {
		requireStatic(t, filepath.Join(dir, from, "bin/onset"))
		for name, credential := range users(t) {
			t.Run(from+" as "+name, func(t *testing.T) { quickStart(t, userShell(t, filepath.Join(dir, from), credential)) })
		}
	}
	t.Run("with the variables of examples/deploy", func(t *testing.T) { deployments(t, filepath.Join(dir, "archive")) })
}

func fenceWith(t *testing.T, page, command string) string {
	all := fences(t, page, "sh")
	at := slices.IndexFunc(all, func(fence string) bool { return strings.Contains(fence, command) })
	require.GreaterOrEqual(t, at, 0, "%s has no %s", page, command)
	return all[at]
}

// cloneCheckout commits the files as they are to a repository of the test's own, and gives a shell in its clone.
func cloneCheckout(t *testing.T, dir string) shell {
	checkout, err := filepath.Abs(root)
	require.NoError(t, err)
	s := shell{dir: dir, env: append(os.Environ(),
		"CHECKOUT="+checkout, "REPOSITORY=file://"+dir+"/onset.git", "GOBIN="+dir+"/git/bin", "PLATFORMS="+runtime.GOOS+"-"+runtime.GOARCH,
		"CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw", "MAKEFLAGS=", "GIT_CONFIG_GLOBAL="+dir+"/gitconfig",
	)}
	s.run(t, `git config --global user.name test && git config --global user.email test@example.com
		git init --quiet --bare onset.git
		in_checkout() { git --git-dir onset.git --work-tree "$CHECKOUT" "$@"; }
		in_checkout add --all && in_checkout commit --quiet --message test && in_checkout tag `+version+`
		git clone --quiet "$REPOSITORY" clone`)
	s.dir = filepath.Join(dir, "clone")
	return s
}

// installFromGit keeps the test's version out of the machine's module cache, which only lends it the dependencies.
func installFromGit(t *testing.T, s shell, dir string) {
	s.dir = dir
	s.run(t, `export GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)" GOSUMDB=off GOMODCACHE="$PWD/modules"
		`+fenceWith(t, "docs/operations.md", "go install")+`
		cp -R archive/examples git && chmod -R a+rX git`)
}

func requireStatic(t *testing.T, binary string) {
	if runtime.GOOS != "linux" {
		return // macOS has no static binaries
	}
	file, err := elf.Open(binary)
	require.NoError(t, err)
	defer file.Close()
	require.Nil(t, file.Section(".interp"), binary)
}

// requireNotices requires a licence for each module in the binary, for Go itself, and for each embedded script.
func requireNotices(t *testing.T, archive string) {
	info, err := buildinfo.ReadFile(filepath.Join(archive, "bin/onset"))
	require.NoError(t, err)
	patterns := []string{"go/LICENSE", "swagger-ui-*/NOTICE"}
	for _, module := range info.Deps {
		patterns = append(patterns, module.Path+"/*")
	}
	scripts, _ := filepath.Glob(root + "/http/web/ui/assets/vendor/*.js")
	require.NotEmpty(t, scripts)
	for _, script := range scripts {
		name := filepath.Base(script)
		patterns = append(patterns, name[:strings.LastIndex(name, "-")]+"-LICENSE")
	}
	for _, pattern := range patterns {
		found, _ := filepath.Glob(filepath.Join(archive, "licenses", pattern))
		require.NotEmpty(t, found, "the archive has no licenses/%s", pattern)
	}
}

// users are root and nobody, where the test may be both.
func users(t *testing.T) map[string]*syscall.Credential {
	if os.Geteuid() != 0 {
		return map[string]*syscall.Credential{"oneself": nil}
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return map[string]*syscall.Credential{"root": nil, "nobody": {Uid: uint32(uid), Gid: uint32(gid)}}
}

// userShell has a home of its own. Root's default data directory is the machine's, so root is given another.
func userShell(t *testing.T, dir string, credential *syscall.Credential) shell {
	home := pgtest.Dir(t)
	s := shell{dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "ONSET_LISTEN=127.0.0.1:0", "ONSET_POSTGRES_BIN=" + os.Getenv("ONSET_POSTGRES_BIN")}, credential}
	if credential != nil {
		require.NoError(t, os.Chown(home, int(credential.Uid), int(credential.Gid)))
	} else if os.Geteuid() == 0 {
		require.NoError(t, os.Chmod(home, 0o755))
		s.env = append(s.env, "ONSET_DATA_DIR="+home+"/onset")
	}
	return s
}
