// Package metrics totals dated records of ads: by ad, by creative or by the media
// in them. Sums are exact decimals. It does no I/O.
package metrics

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/tidwall/gjson"

	"github.com/onset-engine/onset/domain/data"
	"github.com/onset-engine/onset/domain/refusal"
)

// Breakdown is what totals are kept for.
type Breakdown string

// The breakdowns.
const (
	ByAd       Breakdown = "ad"
	ByCreative Breakdown = "creative"
	ByMedia    Breakdown = "media"
)

// Check refuses an unknown one. Empty is by ad.
func (b Breakdown) Check() error {
	if !slices.Contains([]Breakdown{"", ByAd, ByCreative, ByMedia}, b) {
		return refusal.Field("by", "is ad, creative or media")
	}
	return nil
}

// entities gives the ids that a row counts for.
func (b Breakdown) entities(row gjson.Result) (ids []string) {
	values := row.Get(string(b) + "_id").Array()
	if b == ByMedia {
		values = append(values, row.Get("media_ids").Array()...)
	}
	for _, value := range values {
		if id, err := data.IDOf(value); err == nil && b == ByMedia {
			ids = append(ids, strings.FieldsFunc(id, func(r rune) bool { return r == ',' || r == ';' || r == ' ' })...)
		} else if err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Scope says what a sheet totals. Both days are included.
type Scope struct {
	Account string    `json:"account"`
	By      Breakdown `json:"by"`
	From    string    `json:"from"`
	To      string    `json:"to"`
}

// Sheet is the totals of one account over some days.
type Sheet struct {
	Scope
	// Unreadable counts the rows that have no day or no ad, and so are in no total.
	Unreadable int

	zone     *time.Location
	ratios   Ratios
	entities map[string]*entity
}

type entity struct {
	sums map[string]*apd.Decimal
	ads  map[string]latest
}

// latest is the attributes of an ad on its last day.
type latest struct {
	day        string
	attributes map[string]string // as JSON
}

// NewSheet begins one. A row that is dated by a time counts for its day in the zone.
func NewSheet(scope Scope, zone *time.Location, ratios Ratios) *Sheet {
	return &Sheet{Scope: scope, zone: zone, ratios: ratios, entities: map[string]*entity{}}
}

// Add counts a record, if its day is among the sheet's.
func (s *Sheet) Add(record data.JSON) {
	row := gjson.Parse(string(record))
	day, ads := s.dayOf(row.Get("date").Str), ByAd.entities(row)
	if day == "" || len(ads) != 1 {
		s.Unreadable++
		return
	} else if day < s.From || day > s.To {
		return
	}
	amounts, attributes := s.split(row)
	for _, id := range s.By.entities(row) {
		if s.entities[id] == nil {
			s.entities[id] = &entity{map[string]*apd.Decimal{}, map[string]latest{}}
		}
		s.entities[id].add(ads[0], latest{day, attributes}, amounts)
	}
}

func (s *Sheet) dayOf(date string) string {
	if _, err := time.Parse(time.DateOnly, date); err == nil {
		return date
	} else if at, ok := data.ParseTime(date); ok {
		return at.In(s.zone).Format(time.DateOnly)
	}
	return ""
}

// split takes every number as a metric, also one in text as a CSV file gives it,
// unless its name says that it is an id or a name.
func (s *Sheet) split(row gjson.Result) (map[string]*apd.Decimal, map[string]string) {
	amounts, attributes := map[string]*apd.Decimal{}, map[string]string{}
	for key, value := range row.ForEach {
		name, text := key.Str, value.Raw
		if value.Type == gjson.String {
			text = strings.TrimSpace(value.Str)
		}
		switch amount, _, err := arithmetic.NewFromString(text); {
		case name == "id" || name == "date" || text == "" || value.Type == gjson.Null || !s.ratios.adds(name):
		case err == nil && data.IsNumber(text) && !isLabel(name):
			amounts[name] = amount
		default:
			attributes[name] = value.Raw
		}
	}
	return amounts, attributes
}

func isLabel(name string) bool {
	return slices.Contains([]string{"id", "ids", "name", "code"}, name[strings.LastIndex(name, "_")+1:])
}

func (e *entity) add(ad string, row latest, amounts map[string]*apd.Decimal) {
	if row.day > e.ads[ad].day {
		e.ads[ad] = row
	}
	for name, amount := range amounts {
		if e.sums[name] == nil {
			e.sums[name] = new(apd.Decimal)
		}
		_, _ = arithmetic.Add(e.sums[name], e.sums[name], amount) // only an exponent beyond all money fails
	}
}

// Totals yields each entity's id and record, in the order of the ids.
func (s *Sheet) Totals(yield func(id string, totals data.JSON) bool) {
	for _, id := range slices.Sorted(maps.Keys(s.entities)) {
		e := s.entities[id]
		fields := e.attributes()
		for name, sum := range e.sums {
			fields[name] = number(sum)
		}
		s.ratios.fill(fields, e.sums)
		fields["id"], fields["ads"] = data.Encode(id), data.Encode(slices.Sorted(maps.Keys(e.ads)))
		if !yield(id, data.Merge(data.Encode(fields), data.Encode(s.Scope))) {
			return
		}
	}
}

// attributes gives the value that the entity's ads share, or the list of those that they have.
func (e *entity) attributes() map[string]data.JSON {
	values := map[string][]string{}
	for _, ad := range e.ads {
		for name, value := range ad.attributes {
			values[name] = append(values[name], value)
		}
	}
	fields := map[string]data.JSON{}
	for name, all := range values {
		slices.Sort(all)
		if all = slices.Compact(all); len(all) == 1 {
			fields[name] = data.JSON(all[0])
		} else {
			fields[name] = data.JSON("[" + strings.Join(all, ",") + "]")
		}
	}
	return fields
}
