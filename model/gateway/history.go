package gateway

import (
	"bytes"
	"strconv"
	"strings"
	"unique"

	"github.com/errand/errand/model"
	"github.com/errand/errand/model/internal/wire"
)

var (
	closeBoth = []byte(`]}`) // a list, and the object that ends with it
	// A tool's message takes only text, so its files follow in a user's.
	filesOpen = []byte(`,{"role":"user","content":[{"type":"text","text":"The tool results above came with these files."}`)
	filesMark = []byte("\n") // parts an encoded result from its files
)

// bridge stands between a tool's result and a user's message, a sequence that
// some servers refuse.
func (d dialect) bridge() []byte {
	return d.encode(&noted, false, false)
}

var noted = model.Message{Role: model.RoleAssistant, Text: "Noted."}

// appendMessages appends the wire form of messages, each after a comma.
func (d dialect) appendMessages(pieces [][]byte, messages []model.Message) [][]byte {
	var (
		own   bool // the latest answer came from d.origin
		files [][]byte
	)
	ownFormat, otherFormat := d.formats()
	settled := wire.Settled(messages)
	for i := 0; i < len(messages); i++ {
		m, first := &messages[i], i
		for ; m.Role == model.RoleAssistant && roleAt(messages, i+1) == model.RoleAssistant; i++ {
			m = d.join(m, &messages[i+1])
		}
		if m.Role == model.RoleAssistant {
			own = m.Opaque.Origin == d.origin
		}
		format := otherFormat
		if own {
			format = ownFormat
		}
		var data []byte
		if d.has(cacheMarks) && (first <= settled && settled <= i || i == len(messages)-1) {
			data = d.encode(m, own, true)
		} else {
			data, _ = m.Encoded(format, func() ([]byte, error) { return d.encode(m, own, false), nil })
		}
		if m.Role == model.RoleTool && len(m.Attachments) > 0 {
			var parts []byte
			data, parts, _ = bytes.Cut(data, filesMark)
			files = append(files, parts)
		}
		pieces = append(pieces, data)

		last, next := m.Role, roleAt(messages, i+1)
		if files != nil && next != model.RoleTool {
			pieces = append(append(append(pieces, d.bridge(), filesOpen), files...), closeBoth)
			last, files = model.RoleUser, nil
		}
		if next == model.RoleUser && (last == model.RoleTool || last == model.RoleUser && d.has(alternating)) {
			pieces = append(pieces, d.bridge())
		}
	}
	return pieces
}

// formats name the encodings in a slot: after an answer of d's origin, and after another's.
// They are interned, since every message's slot compares one.
func (d dialect) formats() (own, other string) {
	own = unique.Make("+" + d.origin + " " + strconv.Itoa(int(d.quirks&(shortIDs|signedCalls|echoThinking)))).Value()
	return own, own[len("+"):]
}

func roleAt(messages []model.Message, i int) model.Role {
	if i < len(messages) {
		return messages[i].Role
	}
	return ""
}

// join makes one answer of two in a row, which Gemini and many chat templates
// refuse. The first has no calls, or its results would stand between them.
func (d dialect) join(first, second *model.Message) *model.Message {
	both := *second
	both.Text = strings.Trim(first.Text+"\n\n"+second.Text, "\n")
	if second.Opaque.Origin != d.origin {
		both.Opaque, both.PrefixChanged = first.Opaque, first.PrefixChanged
	}
	return &both
}
