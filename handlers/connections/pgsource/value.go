package pgsource

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

// encoder appends a value, given as PostgreSQL writes it in text, as JSON.
type encoder func(dst, text []byte) ([]byte, error)

// derived describes a domain or an array. Of is the type that it is made from.
type derived struct {
	OID, Of uint32
	IsArray bool
}

// types has the source's domains and arrays.
type types map[uint32]derived

// An array of boxes has another delimiter than the comma, and stays text.
const readTypes = `
SELECT oid, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, typtype <> 'd' FROM pg_type
WHERE typtype = 'd' OR typoutput = 'array_out'::regproc AND typdelim = ','`

func typesOf(ctx context.Context, conn *pgx.Conn) (types, error) {
	rows, _ := conn.Query(ctx, readTypes)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[derived])
	all := types{}
	for _, t := range found {
		all[t.OID] = t
	}
	return all, err
}

func (all types) encoder(oid uint32) encoder {
	if t, isDerived := all[oid]; t.IsArray {
		return arrayOf(all.encoder(t.Of))
	} else if isDerived {
		return all.encoder(t.Of)
	}
	switch oid {
	case pgtype.BoolOID:
		return appendBool
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		return appendNumber
	case pgtype.JSONOID, pgtype.JSONBOID:
		return appendJSON
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendTimestamp
	}
	return appendText
}

func appendText(dst, text []byte) ([]byte, error) { return data.AppendText(dst, string(text)), nil }

func appendBool(dst, text []byte) ([]byte, error) {
	if string(text) == "t" {
		return append(dst, "true"...), nil
	}
	return append(dst, "false"...), nil
}

// appendNumber keeps every digit. NaN and the infinities, which JSON lacks, become text.
func appendNumber(dst, text []byte) ([]byte, error) {
	if n := len(text); n == 0 || text[n-1] < '0' || text[n-1] > '9' || !gjson.ValidBytes(text) {
		return appendText(dst, text)
	}
	return append(dst, text...), nil
}

func appendJSON(dst, text []byte) ([]byte, error) {
	clean, err := data.Clean(text)
	return append(dst, clean...), err
}

// appendTimestamp writes RFC 3339, with no zone if the column has none. The infinities and times BC stay as they are.
func appendTimestamp(dst, text []byte) ([]byte, error) {
	day, clock, hasClock := bytes.Cut(text, []byte(" "))
	if !hasClock || slices.ContainsFunc(text, isNotInTimestamps) {
		return appendText(dst, text)
	}
	clock, zoned := bytes.CutSuffix(clock, []byte("+00"))
	if dst = append(append(append(append(dst, '"'), day...), 'T'), clock...); zoned {
		dst = append(dst, 'Z')
	}
	return append(dst, '"'), nil
}

func isNotInTimestamps(b byte) bool { return b != ' ' && (b < '+' || b > ':') }

// arrayOf returns the encoder of an array. It is not safe for concurrent use.
func arrayOf(element encoder) encoder {
	codecs := pgtype.NewMap()
	return func(dst, text []byte) ([]byte, error) {
		var array pgtype.Array[*string]
		if err := codecs.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array); err != nil {
			return dst, errors.New("the array cannot be read")
		} else if len(array.Elements) == 0 {
			return append(dst, "[]"...), nil
		}
		return appendElements(dst, array.Elements, array.Dims, element)
	}
}

func appendElements(dst []byte, elements []*string, dimensions []pgtype.ArrayDimension, element encoder) (_ []byte, err error) {
	if len(dimensions) == 0 && elements[0] == nil {
		return append(dst, "null"...), nil
	} else if len(dimensions) == 0 {
		return element(dst, []byte(*elements[0]))
	}
	size, separator := len(elements)/int(dimensions[0].Length), byte('[')
	for ; len(elements) > 0 && err == nil; elements, separator = elements[size:], ',' {
		dst, err = appendElements(append(dst, separator), elements[:size], dimensions[1:], element)
	}
	return append(dst, ']'), err
}
