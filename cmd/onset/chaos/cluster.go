package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"github.com/onset-engine/onset/cmd/onset/chaos/dbfault"
	"github.com/onset-engine/onset/cmd/onset/chaos/wire"
	"github.com/onset-engine/onset/eventstore/privatepg"
)

const ownerKey = "the-key-of-the-chaos-suite"

// cluster is one PostgreSQL, with the default durability, and its nodes.
type cluster struct {
	binary string
	dir    string
	nodes  []*node

	// A failover replaces the server and its directory.
	postgres    *privatepg.Server
	databaseDir string
	databases   int // how many servers there have been
	options     privatepg.Options
	disk        dbfault.Disk   // empty unless the database's disk can fill up
	clock       *dbfault.Clock // nil unless the database's clock can jump
}

// startCluster starts PostgreSQL and the nodes. If proxied is set, each node gets its own proxy to the database.
// The functions in prepare run before PostgreSQL starts.
func startCluster(ctx context.Context, binary string, nodes int, proxied bool, prepare ...func(*cluster) error) (_ *cluster, err error) {
	c := &cluster{binary: binary, options: privatepg.Options{Settings: []string{"max_connections=400"}}}
	if c.dir, err = os.MkdirTemp("/tmp", "onset-chaos-"); err != nil { // The postgres user may not be allowed into TMPDIR.
		return nil, err
	}
	err = os.Chmod(c.dir, 0o711) // That user must reach the clock's files, and the socket of a primary.
	for _, step := range prepare {
		err = errors.Join(err, step(c))
	}
	if c.databaseDir = c.newDatabaseDir(); err == nil {
		c.postgres, err = privatepg.Start(ctx, c.databaseDir, c.options)
	}
	if err != nil {
		c.remove()
		return nil, err
	}
	for i := 0; i < nodes && err == nil; i++ {
		err = c.addNode(ctx, proxied)
	}
	if err != nil {
		c.close(true)
		return nil, err
	}
	return c, nil
}

func (c *cluster) mountDisk() (err error) {
	c.disk, err = dbfault.MountDisk(filepath.Join(c.dir, "disk"))
	return err
}

func (c *cluster) fakeClock() (err error) {
	if c.clock, err = dbfault.NewClock(c.dir); err != nil {
		return err
	}
	c.options.Environment = c.clock.Environment
	return nil
}

func (c *cluster) newDatabaseDir() string {
	c.databases++
	return filepath.Join(cmp.Or(string(c.disk), c.dir), fmt.Sprint("database", c.databases))
}

func (c *cluster) addNode(ctx context.Context, proxied bool) (err error) {
	n := &node{binary: c.binary, dir: filepath.Join(c.dir, fmt.Sprint("node", len(c.nodes)+1)), databaseURL: c.postgres.URL(), roles: bothRoles}
	if proxied {
		if n.proxy, err = wire.Listen(n.databaseURL); err != nil {
			return err
		}
		n.databaseURL = n.proxy.URL
	}
	c.nodes = append(c.nodes, n)
	return n.start(ctx)
}

// close ends every process. With keep, it leaves the files for investigation.
func (c *cluster) close(keep bool) {
	for _, n := range c.nodes {
		if n.kill(); n.proxy != nil {
			n.proxy.Close()
		}
	}
	_ = c.postgres.Stop() // A fault may have crashed it on purpose.
	if !keep {
		c.remove()
	} else if fmt.Println("The database and the nodes' logs are kept in", c.dir); c.disk != "" {
		fmt.Println("To free the database's memory, run: umount", c.disk)
	}
}

func (c *cluster) remove() {
	if c.disk != "" {
		_ = c.disk.Unmount()
	}
	_ = os.RemoveAll(c.dir)
}

// connect connects directly to the database, without a node or a proxy.
func (c *cluster) connect(ctx context.Context, use func(*pgx.Conn) error) error {
	conn, err := pgx.Connect(ctx, c.postgres.URL())
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	return use(conn)
}

func (c *cluster) exec(ctx context.Context, statements string) error {
	return c.connect(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, statements)
		return err
	})
}
