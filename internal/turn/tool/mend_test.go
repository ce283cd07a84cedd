package tool_test

import (
	"encoding/json"
	"fmt"
	"math/rand"
	"strings"
	"testing"
	"testing/quick"
	"time"

	"github.com/errand/errand/internal/turn/tool"
)

const everyKind = `{"type":"object","additionalProperties":false,"properties":{
	"n":{"type":"integer"}, "x":{"type":"number"}, "b":{"type":"boolean"}, "s":{"type":"string"}, "any":{},
	"tags":{"type":"array","items":{"type":"string"}}, "ids":{"type":"array","items":{"type":"integer"}},
	"unit":{"type":"string","enum":["celsius","kelvin"]}, "seat":{"enum":[1,2]}, "twins":{"enum":["ab","AB"]},
	"maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]}, "either":{"type":["integer","string"]}, "loose":{"type":["string","array"]},
	"node":{"$ref":"#/$defs/node"}, "counts":{"type":"object","additionalProperties":{"type":"integer"}},
	"shape":{"oneOf":[
		{"type":"object","properties":{"kind":{"const":"set"},"size":{"type":"integer"}}},
		{"type":"object","properties":{"kind":{"const":"shirt"},"size":{"type":"string"}}}]}
},"$defs":{"node":{"type":"object","required":["id"],"properties":{"id":{"type":"integer"},"next":{"$ref":"#/$defs/node"}}}}}`

func compiled(t testing.TB, schema string) *tool.Schema {
	t.Helper()
	s, err := tool.Compile(json.RawMessage(schema))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

var mendable = map[string]string{
	`{"n":"600","x":" -1.50 ","b":"True"}`:                `{"n":600,"x":-1.50,"b":true}`,
	`{"n":"9007199254740993","s":12345678901234567890.0}`: `{"n":9007199254740993,"s":"12345678901234567890.0"}`,
	`{"n":9007199254740993.0,"ids":[1e3]}`:                `{"n":9007199254740993,"ids":[1000]}`,
	`{"tags":"[\"a\", 2]","ids":"7"}`:                     `{"tags":["a","2"],"ids":[7]}`,
	`{"node":"{\"id\":\"1\",\"next\":{\"id\":\"2\"}}"}`:   `{"node":{"id":1,"next":{"id":2}}}`,
	`"{\"n\":1}"`: `{"n":1}`,
	`{"n":null,"b":"","x":"null","unit":"","any":null}`: `{"any":null}`,
	`{"unit":"Celsius","seat":"2","maybe":"3"}`:         `{"unit":"celsius","seat":2,"maybe":3}`,
	`{"counts":{"<a>":"1"},"s":"\u00e9<"}`:              `{"counts":{"<a>":1},"s":"\u00e9<"}`,
	`{"shape":{"size":"4","kind":"set"}}`:               `{"shape":{"size":4,"kind":"set"}}`,
	`{"shape":{"size":4,"kind":"shirt"}}`:               `{"shape":{"size":"4","kind":"shirt"}}`,

	`{ "either": "5", "s": "null", "any": "1", "maybe": null, "loose": "[1]" }`: `{ "either": "5", "s": "null", "any": "1", "maybe": null, "loose": "[1]" }`,
}

func TestWhatHasOneReadingIsMended(t *testing.T) {
	schema := compiled(t, everyKind)
	for given, want := range mendable {
		if got, err := schema.Mend(given); got != want || err != nil {
			t.Errorf("%s became %s (%v), want %s", given, got, err, want)
		}
	}
}

func TestWhatHasNoneOrSeveralIsRefused(t *testing.T) {
	schema := compiled(t, everyKind)
	for given, want := range map[string]string{
		`{"n":"1","percent":50}`: "percent", `{"N":1}`: "N", `{"n":"1.5"}`: "/n", `{"n":"007"}`: "/n", `{"x":"1,000"}`: "/x",
		`{"x":"NaN"}`: "/x", `{"b":"maybe"}`: "/b", `{"s":{"id":1}}`: "/s", `{"tags":"a, b"}`: "/tags", `{"tags":"[\"a\""}`: "/tags",
		`{"twins":"Ab"}`: "/twins", `{"loose":5}`: "/loose", `{"node":{"id":null}}`: "id", `{"ids":[1,null]}`: "/ids",
		`{"n":1e999999999}`: "range", `{"n":1} {"n":2}`: "JSON object", `"text"`: "JSON object",
	} {
		if got, err := schema.Mend(given); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s became %s (%v), want an error with %q", given, got, err, want)
		}
	}
}

func TestNoDigitIsLost(t *testing.T) {
	schema := compiled(t, everyKind)
	keeps := func(n int64, id uint64) bool {
		got, _ := schema.Mend(fmt.Sprintf(`{"n":"%d","s":%d,"any":%[2]d}`, n, id))
		return got == fmt.Sprintf(`{"n":%d,"s":"%d","any":%[2]d}`, n, id)
	}
	if err := quick.Check(keeps, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func TestAFieldOfAnyTypeKeepsALongID(t *testing.T) {
	type in struct {
		Row  []any
		Raw  json.RawMessage
		N    json.Number
		Wait time.Duration
		Blob []byte
	}
	got, err := tool.Invoke([]byte(`{"row":[1,1.5,9007199254740993,{"id":9007199254740993,"n":1e6}],"Raw":[1],"N":2,"Wait":3,"Blob":"aGk="}`), func(v in) (string, error) {
		return fmt.Sprintf("%T %v %s %v %v %s", v.Row[0], v.Row, v.Raw, v.N, v.Wait, v.Blob), nil
	})
	if want := "float64 [1 1.5 9007199254740993 map[id:9007199254740993 n:1e+06]] [1] 2 3ns hi"; got != want {
		t.Errorf("the tool got %s (%v), want %s", got, err, want)
	}
}

func TestASchemaThatLoopsIsRefused(t *testing.T) {
	for _, schema := range []string{
		`{"$ref":"#"}`, `{"properties":{"a":{"anyOf":[{"$ref":"#/properties/a"}]}}}`,
		`{"$defs":{"a":{"not":{"$ref":"#/$defs/a"}}},"items":{"$ref":"#/$defs/a"}}`, `{"$anchor":"a","$ref":"#a"}`,
	} {
		if _, err := tool.Compile(json.RawMessage(schema)); err == nil {
			t.Errorf("%s was compiled, want an error", schema)
		}
	}
}

func FuzzMend(f *testing.F) {
	for given := range mendable {
		f.Add(given)
	}
	schema := compiled(f, everyKind)
	f.Fuzz(func(t *testing.T, given string) {
		if once, err := schema.Mend(given); err == nil {
			if twice, err := schema.Mend(once); twice != once || err != nil {
				t.Errorf("%s became %s, and then %s (%v)", given, once, twice, err)
			}
		}
	})
}
