package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/http/client"
)

// A batch is one commit, small enough to hold up nobody else's writes.
const (
	batchRecords = 2000
	batchBytes   = 4 << 20
)

// batch is a part of a file on its way to the server.
type batch struct {
	client.Batch
	asCSV  bool        // for the server to spell the columns as its records and triggers do
	lines  map[int]int // the file's line for each line of the body on which a record begins
	breaks int
}

func (b *batch) isFull() bool { return len(b.lines) == batchRecords || len(b.Body) >= batchBytes }

func (b *batch) add(row data.Row) {
	if b.lines == nil {
		b.lines = map[int]int{}
	}
	if !b.asCSV {
		b.lines[b.breaks+1] = row.Line
		b.Body, b.breaks = append(append(b.Body, row.Data...), '\n'), b.breaks+1
		return
	}
	var names, cells []string
	data.Parse(row.Data).ForEach(func(name, cell gjson.Result) bool {
		names, cells = append(names, name.Str), append(cells, cellText(cell))
		return true
	})
	if b.Format = data.CSV; len(b.lines) == 0 {
		b.writeCSV(names)
	}
	b.lines[b.breaks+1] = row.Line
	b.writeCSV(cells)
}

// cellText gives a value as a cell that reads back the same.
func cellText(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

func (b *batch) writeCSV(cells []string) {
	var row bytes.Buffer
	_ = csv.NewWriter(&row).WriteAll([][]string{cells}) // a buffer does not fail
	b.Body, b.breaks = append(b.Body, row.Bytes()...), b.breaks+bytes.Count(row.Bytes(), []byte("\n"))
}

// locate words a refusal of the batch by the file's own line.
func (b *batch) locate(file string, err error) error {
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Line > 0 {
		return refused("%s: %s", place{file, b.lines[p.Line]}, strings.TrimPrefix(p.Detail, fmt.Sprintf("line %d: ", p.Line)))
	}
	return err
}
