package pgtest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
)

// citusVariable holds the URL of a database on a Citus coordinator, in which the
// workers are registered. The URL's user and password must also work on the workers.
const citusVariable = "ONSET_TEST_CITUS_URL"

// OnCitus reports whether tests get their databases from a Citus cluster.
func OnCitus() bool { return os.Getenv(citusVariable) != "" }

// NotOnCitus skips a test on Citus. Use it when the test itself, and not Onset,
// needs a feature that Citus lacks.
func NotOnCitus(t testing.TB, because string) {
	t.Helper()
	if OnCitus() {
		t.Skip("not on Citus: " + because)
	}
}

type citusNode struct {
	host   string
	port   int
	worker bool
	url    string
}

const listNodes = `SELECT nodename, nodeport, groupid <> 0 FROM pg_dist_node WHERE isactive AND noderole = 'primary' ORDER BY groupid`

// citusCluster reads the nodes that are registered in a database of the coordinator.
func citusCluster(coordinatorURL string) (cluster, error) {
	ctx := context.Background()
	address, err := url.Parse(coordinatorURL)
	if err != nil {
		return cluster{}, fmt.Errorf("write %s as a postgres:// URL", citusVariable)
	}
	conn, err := pgx.Connect(ctx, coordinatorURL)
	if err != nil {
		return cluster{}, err
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, listNodes)
	nodes, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (node citusNode, err error) {
		err = row.Scan(&node.host, &node.port, &node.worker)
		address.Host = net.JoinHostPort(node.host, strconv.Itoa(node.port))
		node.url = address.String()
		return node, err
	})
	if err == nil && len(nodes) == 0 {
		err = fmt.Errorf("register the nodes in the database of %s", citusVariable)
	}
	return cluster{url: coordinatorURL, citus: nodes}, err
}

// installCitus creates the extension in a new database, and registers the nodes there, because Citus keeps a separate
// list of nodes for each database. It does nothing without Citus.
func (c cluster) installCitus(name string) error {
	if len(c.citus) == 0 {
		return nil
	}
	database, err := c.inDatabase(name)
	if err != nil {
		return err
	}
	if err := database.execute(`CREATE EXTENSION citus`); err != nil {
		return err
	}
	// Adding a worker writes the user's role on that worker, and two databases cannot do that at the same time.
	ctx := context.Background()
	lock, err := pgx.Connect(ctx, c.url)
	if err != nil {
		return err
	}
	defer lock.Close(ctx)
	if _, err := lock.Exec(ctx, `SELECT pg_advisory_lock(hashtext('onset.pgtest'))`); err != nil {
		return err
	}
	for _, node := range c.citus {
		register := "citus_set_coordinator_host"
		if node.worker {
			register = "citus_add_node"
		}
		if err := execute(database.url, fmt.Sprintf(`SELECT %s('%s', %d)`, register, node.host, node.port)); err != nil {
			return err
		}
	}
	return nil
}

// inDatabase returns the cluster with another database name in all its URLs.
func (c cluster) inDatabase(name string) (_ cluster, err error) {
	c.citus = slices.Clone(c.citus)
	for i, node := range c.citus {
		if c.citus[i].url, err = withDatabase(node.url, name); err != nil {
			return cluster{}, err
		}
	}
	c.url, err = withDatabase(c.url, name)
	return c, err
}
