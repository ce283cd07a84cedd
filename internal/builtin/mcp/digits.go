package mcp

import (
	"bufio"
	"io"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

// longNumber finds a number that the SDK may round, since it decodes each as a float64.
var longNumber = regexp.MustCompile(`(^|[:,[])\s*-?\d{16}`)

// keepDigits turns a message's structured content into a string if it has a long
// number, such as an id. The message may be a line of an event stream.
func keepDigits(message []byte) []byte {
	content := gjson.GetBytes(message, "result.structuredContent")
	if !longNumber.MatchString(content.Raw) || !gjson.Valid(content.Raw) {
		return message
	}
	return slices.Concat(message[:content.Index], gjson.AppendJSONString(nil, content.Raw), message[content.Index+len(content.Raw):])
}

// structuredText writes structured content for a model.
func structuredText(content any) string {
	if text, ok := content.(string); ok {
		return text
	}
	text := jsonText(content)
	if longNumber.MatchString(text) { // its event was spread over several lines
		text += "\n[numbers of 16 digits or more may have been rounded]"
	}
	return text
}

// A digitKeeper passes each line of an event stream through keepDigits.
type digitKeeper struct {
	io.Closer
	lines *bufio.Reader
	next  []byte
	err   error
}

func (k *digitKeeper) Read(p []byte) (int, error) {
	if len(k.next) == 0 && k.err == nil {
		k.next, k.err = k.lines.ReadBytes('\n')
		k.next = keepDigits(k.next)
	}
	if len(k.next) == 0 {
		return 0, k.err
	}
	n := copy(p, k.next)
	k.next = k.next[n:]
	return n, nil
}
