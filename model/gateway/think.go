package gateway

import (
	"strings"
	"unicode"
)

var thinkTags = [][2]string{{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}}

// A thinkFilter finds where the visible part of a growing text begins: after
// the <think> blocks that lead it, if any do. It reads each byte about once.
type thinkFilter struct {
	read    int    // how much of the text is known to be hidden or blank
	closing string // the tag that ends the block being read
	thought bool   // a block was found
	settled bool   // the visible part has begun
}

// split parts text into hidden and visible. Until the text is complete, what
// may yet become a tag is hidden.
func (f *thinkFilter) split(text string, complete bool) (hidden, visible string) {
	f.advance(text)
	switch {
	case f.closing != "", !f.settled && !complete:
		return text, ""
	case f.thought:
		return text[:f.read], text[f.read:]
	}
	return "", text
}

func (f *thinkFilter) advance(text string) {
	for !f.settled {
		if f.closing != "" {
			at := strings.Index(text[f.read:], f.closing)
			if at < 0 {
				f.read = max(f.read, len(text)-len(f.closing))
				return
			}
			f.read, f.closing = f.read+at+len(f.closing), ""
		}
		rest := strings.TrimLeftFunc(text[f.read:], func(r rune) bool { return r <= unicode.MaxASCII && unicode.IsSpace(r) })
		f.read = len(text) - len(rest)
		for _, tag := range thinkTags {
			if strings.HasPrefix(rest, tag[0]) {
				f.closing, f.thought = tag[1], true
			} else if strings.HasPrefix(tag[0], rest) {
				return
			}
		}
		f.settled = f.closing == ""
	}
}
