package web

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func link(address, label string) string {
	return `<a href="` + address + `" target="_blank" rel="noopener noreferrer nofollow">` + label + "</a>"
}

var renderings = map[string]string{
	"a\r\nb ~~c~~":                                            "a<br>\nb <del>c</del>",
	"<script>\nalert(1)</script>":                             "&lt;script&gt;<br>\nalert(1)&lt;/script&gt;",
	"<!-- hidden --> List<T> a<BR/>b":                         "&lt;!-- hidden --&gt; List&lt;T&gt; a<BR/>b",
	"[1]: hidden":                                             "[1]: hidden",
	"![cat](https://a.example/c.png)":                         link("https://a.example/c.png", "cat"),
	"![](https://a.example/c.png)":                            link("https://a.example/c.png", "https://a.example/c.png"),
	"[![a](http://b.c/d)](HTTP://e.f)":                        link("HTTP://e.f", "a"),
	`[a](http://b.c/"onclick="x&y)`:                           link("http://b.c/%22onclick=%22x&amp;y", "a"),
	"www.example.com or a@example.com":                        link("http://www.example.com", "www.example.com") + " or " + link("mailto:a@example.com", "a@example.com"),
	"[a](javascript:x) [b](&#106;avaScript:x) <javascript:x>": "a b javascript:x",
	"![a](data:image/png;base64,AA) [b](/logout) [c](//d.e)":  "a b c",
}

func TestRender(t *testing.T) {
	for source, want := range renderings {
		if got := render(source); got != "<p>"+want+"</p>\n" {
			t.Errorf("%q\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestRenderBoundsItsWork(t *testing.T) {
	repeat := strings.Repeat
	for name, c := range map[string]struct {
		source, tag string
		want        int
	}{
		"padded table": {repeat("|a", 1500) + "\n" + repeat("|-", 1500) + "\n" + repeat("<\n", 1500), "<table>", 0},
		"deep list":    {repeat("- ", 6000) + "a" + repeat("\n", 6000), "<ul>", 12},
		"large table":  {"|a|b|c|\n|-|-|-|\n" + repeat("|**one**|two|three and four|\n", 1000), "<strong>", 1000},
		"long answer":  {repeat("Some **bold** and `code`.\n\n", 10_000), "<code>", 10_000},
		"task list":    {repeat("- [x] done\n", 1000), "<input ", 1000},
	} {
		got := render(c.source)
		if n := strings.Count(got, c.tag); n != c.want || unsafeMarkup(got) != "" {
			t.Errorf("%s has %d of %s, want %d: %.200s", name, n, c.tag, c.want, got)
		}
	}
}

var safeTag = regexp.MustCompile(`(?i)</?(p|br ?/?|hr|h[1-6]|em|strong|del|code|pre|blockquote|[ou]l|li|table|thead|tbody|t[rhd]|a)>` +
	`|<(code class="language-[^"<>]*"|ol start="\d+"|t[hd] align="\w+"|input (checked="" )?disabled="" type="checkbox")>` +
	`|<a href="(https?://|mailto:)[^"<>]*" target="_blank" rel="noopener noreferrer nofollow">`)

// unsafeMarkup returns what follows the first tag that is not known to be safe.
func unsafeMarkup(html string) string {
	rest := safeTag.ReplaceAllString(html, "")
	if i := strings.IndexByte(rest, '<'); i >= 0 {
		return rest[i:]
	}
	return ""
}

func FuzzRender(f *testing.F) {
	for source := range renderings {
		f.Add(source)
	}
	f.Add("# a\n\n3. [x] b\n\n```\"><i>\nc\n```\n\n|d|\n|-:|\n|`e\\|<i>`|\n\n> ![*f*](g \"h\")")
	f.Fuzz(func(t *testing.T, source string) {
		if bad := unsafeMarkup(render(source)); bad != "" {
			t.Errorf("%q gave %q", source, bad)
		}
	})
}

func BenchmarkRender(b *testing.B) {
	const part = "## Step\n\nDo **this** with `that`, as [the guide](https://example.com) says.\n\n- one\n- two\n\n|a|b|\n|-|-|\n|1|2|\n\n"
	for _, kilobytes := range []int{4, 40} {
		source := strings.Repeat(part, kilobytes<<10/len(part))
		b.Run(fmt.Sprint(kilobytes, "KB"), func(b *testing.B) {
			for b.Loop() {
				render(source)
			}
		})
	}
}
