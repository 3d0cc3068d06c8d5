package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/require"
)

// Postgres is a running PostgreSQL server with one empty database and no password.
type Postgres struct {
	Host     string
	Port     int
	User     string
	Database string
}

// StartPostgres starts the PostgreSQL in the folder POSTGRES_BIN, else Debian's, until the test ends.
// It skips the test if there is none.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	debian, err := filepath.Glob("/usr/lib/postgresql/*/bin")
	require.NoError(t, err)
	bin := cmp.Or(os.Getenv("POSTGRES_BIN"), lo.LastOrEmpty(debian))
	if _, err := exec.LookPath(filepath.Join(bin, "initdb")); err != nil {
		t.Skip("PostgreSQL is not installed (apt-get install postgresql, or set POSTGRES_BIN to its folder)")
	}

	pg := &Postgres{Host: loopback, Port: FreePort(t), User: "kong", Database: "postgres"}
	port := strconv.Itoa(pg.Port)
	dir := serverDir(t, "postgres")
	owner := giveAwayIfRoot(t, dir)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}

	run(t, command("initdb", "-D", dir, "-U", pg.User, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"))
	server := startProcess(t, command("postgres", "-D", dir, "-h", pg.Host, "-p", port, "-k", "", "-F"), "QUIT")
	t.Cleanup(func() { server.stop(t) })
	server.await(t, func() error {
		return command("pg_isready", "-h", pg.Host, "-p", port, "-U", pg.User, "-d", pg.Database).Run()
	})
	return pg
}

// giveAwayIfRoot makes nobody the owner of dir and returns that identity, because PostgreSQL
// refuses to run as root. For any other user it returns nil.
func giveAwayIfRoot(t testing.TB, dir string) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	require.NoError(t, err)
	uid, err := strconv.ParseUint(nobody.Uid, 10, 32)
	require.NoError(t, err)
	gid, err := strconv.ParseUint(nobody.Gid, 10, 32)
	require.NoError(t, err)
	require.NoError(t, os.Chown(dir, int(uid), int(gid)))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
