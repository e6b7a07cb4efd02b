#!/bin/sh
# "start" starts a throwaway PostgreSQL with the shop's tables, and prints its URL. "stop" stops it and deletes its data.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
link=$HOME/.onset-example-shop # leads to the data, while there is any

fail() { echo "$0: $*" >&2; exit 1; }
random() { od -An -N"$1" -t"$2" /dev/urandom | tr -d ' \n'; }

bin=
for candidate in "${ONSET_POSTGRES_BIN:-}" "$(pg_config --bindir 2>/dev/null)" $(ls -dr /usr/lib/postgresql/*/bin 2>/dev/null); do
	[ -z "$bin" ] && [ -x "$candidate/initdb" ] && bin=$candidate
done
[ -n "$bin" ] || fail "PostgreSQL is not installed; install it, or set ONSET_POSTGRES_BIN to the folder of its programs"

# PostgreSQL refuses to run as root.
pg() (
	cd "$dir"
	program=$bin/$1 && shift
	[ "$(id -u)" != 0 ] || exec setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$program" "$@"
	exec "$program" "$@"
)

stop() {
	dir=$(readlink "$link") || return 0
	if [ -f "$dir/data/postmaster.pid" ] && pg pg_ctl status -D data >/dev/null; then pg pg_ctl stop -s -D data -m immediate; fi
	rm -rf "$dir" "$link"
}

start() {
	[ ! -d "$link" ] || fail "the shop's database exists already; remove it with: $0 stop"
	dir=$(mktemp -d /tmp/onset-shop.XXXXXX)
	ln -sfn "$dir" "$link"
	trap stop EXIT
	[ "$(id -u)" != 0 ] || chown nobody "$dir"
	pg initdb -D data -U postgres -E UTF8 --locale=C --auth-local=trust --auth-host=scram-sha-256 --no-sync >/dev/null
	for try in 1 2 3 4 5; do # The port may be taken.
		port=$((20000 + $(random 2 u2) % 10000))
		pg pg_ctl start -s -D data -l log -o "-c wal_level=logical -c listen_addresses=127.0.0.1 -p $port -k $dir" >/dev/null 2>&1 && break
		[ $try != 5 ] || fail "PostgreSQL did not start: $(tail -n 5 "$dir/log")"
	done
	password=$(random 16 x1)
	{
		echo "CREATE ROLE shop LOGIN REPLICATION PASSWORD '$password'; CREATE DATABASE shop OWNER shop;"
		printf '%s\n' '\connect shop' 'SET ROLE shop;'
		cat "$here/schema.sql"
	} | pg psql -qX -v ON_ERROR_STOP=1 -h "$dir" -p $port -U postgres postgres >/dev/null
	trap - EXIT
	echo "postgres://shop:$password@127.0.0.1:$port/shop?sslmode=disable"
}

case ${1:-} in
start | stop) "$1" ;;
*) fail "give start or stop" ;;
esac
