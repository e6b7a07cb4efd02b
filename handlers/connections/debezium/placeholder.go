package debezium

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
)

// Unavailable stands for a value that the database did not send, because it is large and has not changed.
const Unavailable = "__debezium_unavailable_value"

// placeholders has the JSON that stands for Unavailable in a column of each type: text, bytes, hstore, and arrays.
var placeholders = func() []string {
	text, binary := strconv.Quote(Unavailable), strconv.Quote(base64.StdEncoding.EncodeToString([]byte(Unavailable)))
	hstore := "{" + text + ":" + text + "}"
	var numbers []string
	for _, b := range []byte(Unavailable) {
		numbers = append(numbers, strconv.Itoa(int(b)))
	}
	id := uuid.UUID(md5.Sum([]byte(Unavailable))) // as Java's UUID.nameUUIDFromBytes makes it
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return []string{
		text, binary, hstore, strconv.Quote(hstore), "[" + text + "]", "[" + binary + "]", `["` + id.String() + `"]`,
		"[" + strings.Join(numbers, ",") + "]", "[" + strings.Join(numbers, ".0,") + ".0]",
	}
}()

func isPlaceholder(value gjson.Result) bool { return slices.Contains(placeholders, value.Raw) }

// WithoutUnavailable removes the members of a record that are Unavailable, and returns their names.
func WithoutUnavailable(object data.JSON) (_ data.JSON, names []string, _ error) {
	if !bytes.Contains(object, []byte(Unavailable)) {
		return object, nil, nil
	}
	for name, value := range data.Parse(object).ForEach {
		if value.Str == Unavailable {
			names = append(names, name.Str)
		} else if value.Type == gjson.JSON && strings.Contains(value.Raw, placeholders[0]) {
			return object, nil, errors.New("the database left out a value that has not changed, and only a top-level member can be kept from the record; set the table's REPLICA IDENTITY to FULL")
		}
	}
	return data.Without(object, func(name string) bool { return slices.Contains(names, name) }), names, nil
}
