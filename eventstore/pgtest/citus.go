package pgtest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

// citusVariable names a Citus coordinator's database that knows its workers. The
// URL's user and password must also serve on those.
const citusVariable = "ONSET_TEST_CITUS_URL"

// OnCitus reports whether tests get their databases from a Citus cluster.
func OnCitus() bool { return os.Getenv(citusVariable) != "" }

// NotOnCitus skips a test whose own means, not Onset's, Citus does not offer.
func NotOnCitus(t testing.TB, because string) {
	t.Helper()
	if OnCitus() {
		t.Skip("not on Citus: " + because)
	}
}

type citusNode struct {
	Host   string
	Port   int
	Worker bool
}

const listNodes = `SELECT nodename, nodeport, groupid <> 0 FROM pg_dist_node WHERE isactive AND noderole = 'primary' ORDER BY groupid`

// spread gives a coordinator's new database the cluster's workers, which Citus
// knows for each database by itself.
func spread(t testing.TB, serverURL, databaseURL, name string) {
	t.Helper()
	require.NoError(t, execute(databaseURL, `CREATE EXTENSION citus`))
	cluster, err := pgx.Connect(context.Background(), serverURL)
	require.NoError(t, err)
	defer cluster.Close(context.Background())
	for _, node := range lockNodes(t, cluster) {
		register := "citus_set_coordinator_host"
		if node.Worker {
			worker, err := url.Parse(serverURL)
			require.NoError(t, err)
			worker.Host, register = net.JoinHostPort(node.Host, strconv.Itoa(node.Port)), "citus_add_node"
			require.NoError(t, execute(create(t, worker.String(), name), `CREATE EXTENSION citus`))
		}
		require.NoError(t, execute(databaseURL, fmt.Sprintf(`SELECT %s('%s', %d)`, register, node.Host, node.Port)))
	}
}

// lockNodes holds its lock until the connection ends. Adding a worker writes the
// user's role there, which two databases cannot do at once.
func lockNodes(t testing.TB, cluster *pgx.Conn) []citusNode {
	t.Helper()
	_, err := cluster.Exec(context.Background(), `SELECT pg_advisory_lock(hashtext('onset.pgtest'))`)
	require.NoError(t, err)
	rows, _ := cluster.Query(context.Background(), listNodes)
	nodes, err := pgx.CollectRows(rows, pgx.RowToStructByPos[citusNode])
	require.NoError(t, err, citusVariable)
	return nodes
}
