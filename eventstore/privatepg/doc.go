// Package privatepg runs a PostgreSQL server that belongs to one data
// directory: a child process, on a Unix socket that only its owner can reach.
// It never deletes a cluster, and knows nothing of what is stored in one.
//
// In the data directory it touches only these entries:
//
//	postgres/        the cluster and its socket
//	postgres.init-*  a cluster that is still being made
//	postgres.lock    locked by the process that runs the server
//	postgres.log     the server's log, which is free of users' data
//	database-url     the server's URL, while it runs
package privatepg
