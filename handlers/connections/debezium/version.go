package debezium

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/record"
)

// positions has, for each connector, a function that writes an event's position in the source's log as text that sorts in the
// order of one row's changes. The text is empty if the event has no such position.
var positions = map[string]func(source gjson.Result, snapshot bool) string{
	"postgresql": postgresPosition,
	"mysql":      binlogPosition,
	"mariadb":    binlogPosition,
	"sqlserver":  sqlServerPosition,
	"mongodb":    oplogPosition,
}

// versionOf returns an event's version. A read of an incremental snapshot has none: Debezium puts it in its place in the stream.
func versionOf(source gjson.Result, op Operation) record.SourceVersion {
	position, known := positions[source.Get("connector").Str]
	if !known || op == Read && source.Get("snapshot").Str == "incremental" {
		return ""
	}
	return record.SourceVersion(position(source, op == Read))
}

// postgresPosition gives a snapshot no position. A transaction that was open during the snapshot has changes at lower positions
// than the snapshot's, and they would count as stale.
func postgresPosition(source gjson.Result, snapshot bool) string {
	if lsn := source.Get("lsn").Uint(); lsn > 0 && !snapshot {
		return fmt.Sprintf("lsn:%016X", lsn)
	}
	return ""
}

func binlogPosition(source gjson.Result, _ bool) string {
	file := source.Get("file").Str
	number, err := strconv.ParseUint(file[strings.LastIndexByte(file, '.')+1:], 10, 32)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("binlog:%010d:%020d:%010d", number, source.Get("pos").Uint(), source.Get("row").Uint())
}

// lsnLength is the length of a position of SQL Server, such as 00000027:00000758:0005.
const lsnLength = 22

func sqlServerPosition(source gjson.Result, _ bool) string {
	commit, change := source.Get("commit_lsn").Str, source.Get("change_lsn").Str
	if len(commit) != lsnLength {
		return ""
	} else if len(change) != lsnLength {
		change = "00000000:00000000:0000"
	}
	return strings.ToLower(fmt.Sprintf("lsn:%s:%s:%010d", commit, change, source.Get("event_serial_no").Uint()))
}

// oplogPosition gives a snapshot no position, because its time is not the cluster's.
func oplogPosition(source gjson.Result, snapshot bool) string {
	if milliseconds, ordinal := source.Get("ts_ms").Int(), source.Get("ord").Int(); milliseconds > 0 && ordinal >= 0 && !snapshot {
		return fmt.Sprintf("oplog:%012d:%010d", milliseconds/1000, ordinal)
	}
	return ""
}
