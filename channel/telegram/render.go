package telegram

import (
	"html"
	"slices"
	"strings"

	"github.com/errand/errand/channel"
)

var styleTags = []struct {
	style channel.Style
	name  string
}{{channel.Bold, "b"}, {channel.Italic, "i"}, {channel.Strike, "s"}, {channel.Code, "code"}}

var escapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// render writes text in Telegram's HTML.
func render(text channel.Text) string {
	var out strings.Builder
	for i, block := range text {
		if i > 0 {
			out.WriteString("\n\n")
		}
		var start, end string
		switch {
		case block.Kind == channel.Quote:
			start, end = "<blockquote>", "</blockquote>"
		case block.Language != "":
			start, end = `<pre><code class="language-`+block.Language+`">`, "</code></pre>"
		case block.Kind == channel.Preformatted:
			start, end = "<pre>", "</pre>"
		}
		out.WriteString(start)
		for _, span := range block.Spans {
			out.WriteString(renderSpan(span))
		}
		out.WriteString(end)
	}
	return out.String()
}

func renderSpan(span channel.Span) string {
	text := escapes.Replace(span.Text)
	for _, tag := range slices.Backward(styleTags) {
		if span.Style&tag.style != 0 {
			text = "<" + tag.name + ">" + text + "</" + tag.name + ">"
		}
	}
	if span.URL != "" {
		text = `<a href="` + html.EscapeString(span.URL) + `">` + text + "</a>"
	}
	return text
}
