package pgtest

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Template is a database that is prepared once, and then copied for each test.
type Template struct {
	// Prepare fills an empty database, and closes its connections before it returns.
	Prepare func(databaseURL string) error

	once sync.Once
	name string
	err  error
}

// Database returns the URL of a new, prepared database, which is dropped when the test ends.
func (p *Template) Database(t testing.TB) string {
	t.Helper()
	c, err := shared.cluster()
	require.NoError(t, err)
	p.once.Do(func() { p.err = p.create(c) })
	require.NoError(t, p.err)
	// Without fsync, copying the files costs less than writing them through the write-ahead log.
	return c.createForTest(t, newName(), "TEMPLATE "+p.name+" STRATEGY FILE_COPY")
}

func (p *Template) create(c cluster) error {
	p.name = newName()
	shared.dropAtExit(c, p.name)
	databaseURL, err := c.create(p.name, empty)
	if err != nil {
		return err
	}
	if err := c.installCitus(p.name); err != nil {
		return err
	}
	if err := p.Prepare(databaseURL); err != nil {
		return err
	}
	// A database cannot be copied while it has a session. A pooler keeps sessions open, and so does Citus.
	if err := c.execute(`ALTER DATABASE ` + p.name + ` ALLOW_CONNECTIONS false`); err != nil {
		return err
	}
	return c.execute(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '` + p.name + `'`)
}
