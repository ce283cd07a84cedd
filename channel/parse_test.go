package channel_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/errand/errand/channel"
)

func TestParseShowsPlainText(t *testing.T) {
	wide := strings.Repeat("x", 70)
	for markdown, want := range map[string]string{
		"\uFEFF# Title\r\n\r\none\r\ntwo":              "Title\n\none\ntwo",
		"- a\n  - b\n- c\n\n3. d\n4. e":                "• a\n    • b\n• c\n\n3. d\n4. e",
		"1. run\n   ```sh\n   ls\n   ```\n2. done":     "1. run\n\nls\n\n2. done",
		`\*not\* 2 * 3 snake_case_name \&amp; &lt;`:    "*not* 2 * 3 snake_case_name &amp; <",
		"<script>alert(1)</script>\n<!-- x -->a<br>b":  "<script>alert(1)</script>\n<!-- x -->a\nb",
		"`a &amp; \\* b`":                              `a &amp; \* b`,
		"[docs](https://example.com/?a=1&copy=2)":      "docs (https://example.com/?a=1&copy=2)",
		"[1]: https://example.com/__init__.py":         "[1]: https://example.com/__init__.py",
		"| a | long |\n|---|---|\n| one | `x\\|y` |":   "a    long\n───  ────\none  x|y",
		"| a | b |\n|---|---|\n| 1 | 2 | surplus |":    "a  b\n─  ───────────\n1  2 | surplus",
		"| a | b |\n|---|---|\n| 1 | " + wide + " |\n": "a: 1\nb: " + wide,
		"#":     "#",
		" \n\t": "",
	} {
		if got := channel.Parse(markdown).String(); got != want {
			t.Errorf("Parse(%q) shows\n%s\nwant\n%s", markdown, got, want)
		}
	}
}

func TestParseKeepsStylesAndOnlySafeLinks(t *testing.T) {
	got := channel.Parse("**a *b*** ~~`c`~~ ![cat](https://e.com/c.png)[x](javascript:f())[y](tg://user?id=1)\n\n> q\n\n```go\nf()\n```")
	want := channel.Text{
		{Spans: []channel.Span{
			{Text: "a ", Style: channel.Bold},
			{Text: "b", Style: channel.Bold | channel.Italic},
			{Text: " "},
			{Text: "c", Style: channel.Strike | channel.Code},
			{Text: " "},
			{Text: "cat", URL: "https://e.com/c.png"},
			{Text: "x (javascript:f())y (tg://user?id=1)"},
		}},
		{Kind: channel.Quote, Spans: []channel.Span{{Text: "q"}}},
		{Kind: channel.Preformatted, Language: "go", Spans: []channel.Span{{Text: "f()"}}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}
