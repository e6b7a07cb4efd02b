package debezium

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

// decoder turns an encoded value into the JSON that a record holds.
type decoder func(value, schema gjson.Result) (data.JSON, error)

const (
	dateLayout      = "2006-01-02"
	timestampLayout = "2006-01-02T15:04:05.999999999" // the column has no zone
)

// decoders has the logical types whose values need decoding, by the name in their schema.
var decoders = map[string]decoder{
	"org.apache.kafka.connect.data.Decimal":   fixedDecimal,
	"io.debezium.data.VariableScaleDecimal":   variableDecimal,
	"org.apache.kafka.connect.data.Date":      whole(date),
	"io.debezium.time.Date":                   whole(date),
	"org.apache.kafka.connect.data.Time":      whole(timeOfDay(time.Millisecond)),
	"io.debezium.time.Time":                   whole(timeOfDay(time.Millisecond)),
	"io.debezium.time.MicroTime":              whole(timeOfDay(time.Microsecond)),
	"io.debezium.time.NanoTime":               whole(timeOfDay(time.Nanosecond)),
	"org.apache.kafka.connect.data.Timestamp": whole(timestamp(time.Millisecond)),
	"io.debezium.time.Timestamp":              whole(timestamp(time.Millisecond)),
	"io.debezium.time.MicroTimestamp":         whole(timestamp(time.Microsecond)),
	"io.debezium.time.NanoTimestamp":          whole(timestamp(time.Nanosecond)),
	"io.debezium.data.Json":                   embeddedJSON,
}

// fieldsOf returns the schemas of a struct's fields.
func fieldsOf(schema gjson.Result) map[string]gjson.Result {
	fields := map[string]gjson.Result{}
	for _, field := range schema.Get("fields").ForEach {
		fields[field.Get("field").Str] = field
	}
	return fields
}

// appendValue appends a value as its schema decodes it. Every form of the placeholder for a missing value becomes Unavailable.
func appendValue(dst data.JSON, value, schema gjson.Result) (_ data.JSON, err error) {
	decode, encoded := decoders[schema.Get("name").Str]
	switch {
	case isPlaceholder(value):
		return data.AppendText(dst, Unavailable), nil
	case value.Type != gjson.Null && encoded:
		decoded, err := decode(value, schema)
		return append(dst, decoded...), err
	case value.IsObject():
		fields := fieldsOf(schema)
		return appendEach(dst, value, func(dst data.JSON, name string, member gjson.Result) (data.JSON, error) {
			return appendValue(dst, member, fields[name])
		})
	case value.IsArray():
		items := schema.Get("items")
		return appendEach(dst, value, func(dst data.JSON, _ string, item gjson.Result) (data.JSON, error) {
			return appendValue(dst, item, items)
		})
	}
	return append(dst, value.Raw...), nil
}

// appendEach appends an object or a list, and leaves each of its values to appendOne.
func appendEach(dst data.JSON, value gjson.Result, appendOne func(data.JSON, string, gjson.Result) (data.JSON, error)) (_ data.JSON, err error) {
	brackets := "[]"
	if value.IsObject() {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	empty := len(dst)
	for name, member := range value.ForEach {
		if len(dst) > empty {
			dst = append(dst, ',')
		}
		if value.IsObject() {
			dst = append(append(dst, name.Raw...), ':')
		}
		if dst, err = appendOne(dst, name.Str, member); err != nil {
			return nil, fmt.Errorf("%s: %w", name.String(), err)
		}
	}
	return append(dst, brackets[1]), nil
}

func fixedDecimal(value, schema gjson.Result) (data.JSON, error) {
	if value.Type == gjson.Number { // the converter's decimal.format is NUMERIC
		return data.Raw(value), nil
	}
	return decimal(value, schema.Get("parameters.scale"))
}

func variableDecimal(value, _ gjson.Result) (data.JSON, error) {
	return decimal(value.Get("value"), value.Get("scale"))
}

// These limits are above those of every database's decimals.
const (
	maxScale        = 1 << 18
	maxDecimalBytes = 1 << 16
)

// decimal decodes a whole number in big-endian two's complement and base64, which has scale digits after the point.
func decimal(unscaled, scale gjson.Result) (data.JSON, error) {
	bytes, err := base64.StdEncoding.DecodeString(unscaled.Str)
	places := scale.Int()
	if err != nil || len(bytes) == 0 || len(bytes) > maxDecimalBytes || !scale.Exists() || places > maxScale || places < -maxScale {
		return nil, errors.New("is not a decimal in base64 with a scale")
	}
	n, sign := new(big.Int).SetBytes(bytes), ""
	if bytes[0] >= 0x80 {
		n, sign = n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))), n), "-"
	}
	digits := n.String()
	if places > 0 {
		digits = strings.Repeat("0", max(0, int(places)+1-len(digits))) + digits
		digits = digits[:len(digits)-int(places)] + "." + digits[len(digits)-int(places):]
	} else if n.Sign() != 0 {
		digits += strings.Repeat("0", int(-places))
	}
	return data.JSON(sign + digits), nil
}

// whole returns a decoder that turns a whole number into text.
func whole(format func(int64) string) decoder {
	return func(value, _ gjson.Result) (data.JSON, error) {
		if value.Type != gjson.Number {
			return nil, fmt.Errorf("is %s, but its schema calls for a number", data.Describe(value))
		}
		return data.AppendText(nil, format(value.Int())), nil
	}
}

func date(days int64) string { return time.Unix(days*24*60*60, 0).UTC().Format(dateLayout) }

// timeOfDay also writes MySQL's times, which can be negative or longer than a day.
func timeOfDay(unit time.Duration) func(int64) string {
	return func(n int64) string {
		d, sign := time.Duration(n)*unit, ""
		if d < 0 {
			d, sign = -d, "-"
		}
		return fmt.Sprintf("%s%02d%s", sign, d/time.Hour, time.Time{}.Add(d%time.Hour).Format(":04:05.999999999"))
	}
}

// Debezium sends these numbers for PostgreSQL's infinite timestamps.
const (
	infinity         = 9223372036825200000
	negativeInfinity = -9223372036832400000
)

func timestamp(unit time.Duration) func(int64) string {
	perSecond := int64(time.Second / unit)
	return func(n int64) string {
		switch n {
		case infinity:
			return "infinity"
		case negativeInfinity:
			return "-infinity"
		}
		return time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC().Format(timestampLayout)
	}
}

// embeddedJSON leaves a column as text if it is not JSON that a record can hold, such as an object with a repeated name.
func embeddedJSON(value, _ gjson.Result) (data.JSON, error) {
	if inner, err := data.Clean([]byte(value.Str)); err == nil {
		return inner, nil
	}
	return data.Raw(value), nil
}
