package front

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/errand/errand"
)

// A Draft turns one step's deltas, and then its answer, into pieces for a client that can only append.
type Draft struct{ text, sent string }

// Add takes an [errand.EventDelta] or an [errand.EventAnswer], and returns what to append.
// anew says that what was sent is wrong, as after a retry, and that piece starts the text again.
func (d *Draft) Add(e errand.Event) (piece string, anew bool) {
	d.text = d.text[:min(e.Offset, len(d.text))] + e.Text
	text := strings.TrimSpace(d.text) // as the answer will be
	if e.Kind == errand.EventDelta && strings.HasPrefix(d.sent, text) {
		return "", false // a retry that has said the same so far
	}
	piece, follows := strings.CutPrefix(text, d.sent)
	d.sent = text
	if e.Kind == errand.EventAnswer {
		*d = Draft{}
	}
	return piece, !follows
}

// A Source is a page that an answer draws on.
type Source struct {
	URL   string `json:"url"`
	Title string `json:"title,omitempty"`
	Site  string `json:"site"`
}

var (
	sourceLine = regexp.MustCompile(`^- \[((?:\\.|[^\\\[\]])*)\]\((https?://[^\s()<>\\]+)\)$`)
	escaped    = regexp.MustCompile(`\\([[:punct:]])`)
)

// CutSources splits an answer from the list of links, under a rule, with which a web search ends it.
func CutSources(text string) (answer string, sources []Source) {
	const rule = "\n\n---\n\n"
	at := strings.LastIndex(text, rule)
	if at < 0 {
		return text, nil
	}
	for line := range strings.SplitSeq(text[at+len(rule):], "\n") {
		link := sourceLine.FindStringSubmatch(line)
		if link == nil {
			return text, nil
		}
		address, err := url.Parse(link[2])
		if err != nil || address.Host == "" {
			return text, nil
		}
		source := Source{URL: link[2], Site: strings.TrimPrefix(address.Host, "www.")}
		if link[1] != address.Host {
			source.Title = escaped.ReplaceAllString(link[1], "$1")
		}
		sources = append(sources, source)
	}
	return text[:at], sources
}

// WithoutHowToDecide drops a request's last line if that says what to type, for a page that has buttons.
func WithoutHowToDecide(text, code string) string {
	at := strings.LastIndex(text, "\n")
	if code != "" && at >= 0 && strings.Contains(text[at:], "/approve "+code) {
		return text[:at]
	}
	return text
}
