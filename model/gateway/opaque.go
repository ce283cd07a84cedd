package gateway

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/errand/errand/model"
)

// opaque is the stored form of what goes back to a server with its answer.
type opaque struct {
	Fields members           `json:"fields,omitempty"` // of the message
	Calls  map[int]members   `json:"calls,omitempty"`  // of its calls, by position
	Parts  []json.RawMessage `json:"parts,omitempty"`  // thinking among the content's parts
	Think  string            `json:"think,omitempty"`  // the block that led the text
}

type members map[string]json.RawMessage

func (m members) appendTo(b []byte) []byte {
	if len(m) == 0 {
		return b
	}
	for _, name := range slices.Sorted(maps.Keys(m)) {
		b = appendMember(b, name, m[name])
	}
	return b
}

// readOpaque returns what may go back with m. Damaged data is left out, so that
// it cannot fail every later request.
func readOpaque(m *model.Message) opaque {
	var kept opaque
	if json.Unmarshal(m.Opaque.Data, &kept) != nil {
		return opaque{}
	}
	if m.PrefixChanged && kept.signsPrefix() {
		kept.Fields = nil
	}
	return kept
}

// signsPrefix reports whether the reasoning is signed as Anthropic's is, over
// all that came before. Gemini's signatures are not, and must always go back.
func (o opaque) signsPrefix() bool {
	return o.Fields["thinking_blocks"] != nil ||
		slices.ContainsFunc(gjson.ParseBytes(o.Fields["reasoning_details"]).Array(), func(detail gjson.Result) bool {
			format := detail.Get("format").Str
			return strings.HasPrefix(format, "anthropic") || detail.Get("signature").Str != "" && !strings.HasPrefix(format, "google")
		})
}

// isOpaque reports whether a member of a message or call must go back.
func isOpaque(name string) bool {
	switch name {
	case "extra_content", "encrypted_content", "signature":
		return true
	}
	return strings.HasPrefix(name, "reasoning") || strings.HasPrefix(name, "thinking") || strings.HasPrefix(name, "thought")
}
